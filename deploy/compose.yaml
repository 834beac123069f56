# selffix beside the example host; see docs/production.md. In this folder:
#   echo "SELFFIX_TOKEN=$(openssl rand -hex 24)" >.env
#   docker compose up
services:
  host:
    image: &host-image ${HOST_IMAGE:-python:3.11-slim}
    command:
      - sh
      - -c
      - |
        [ "$$(ls /skills)" ] || cp /example/skills/*.py /skills
        exec python3 /example/host.py --skills /skills --log /logs/host.log --calls /logs/calls.jsonl
    user: "0:0" # New volumes belong to root.
    stop_signal: SIGINT
    network_mode: none
    volumes:
      - ../skills/python:/example:ro
      # A folder, not single files: a swap replaces the file.
      - skills:/skills
      - logs:/logs

  selffix:
    build: ..
    depends_on: [host]
    restart: unless-stopped
    environment:
      SELFFIX_TOKEN: ${SELFFIX_TOKEN:?set it in .env to a long random text}
      SELFFIX_WEB__URL: http://127.0.0.1:8765
      SELFFIX_LOG: /logs/*
      SELFFIX_SANDBOX: docker
      # Drafts are tried with the host's own packages.
      SELFFIX_IMAGE: *host-image
    ports:
      - 127.0.0.1:8765:8765
    volumes:
      - skills:/skills
      - logs:/logs:ro
      - state:/state
      # This grants root on the machine. docs/production.md has the alternatives.
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    # Root, to open that socket and to keep each skill's owner, whoever that is. To do without,
    # name the owner here, add the socket's group with group_add, and give it the state volume.
    user: "0:0"
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, FSETID]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    tmpfs: [/tmp]

volumes:
  skills:
  logs:
  state:
