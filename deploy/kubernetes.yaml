# selffix as a second container in its host's pod; see docs/production.md.
# NOT RUN on a cluster. Build both images and put their names in place of YOUR_*_IMAGE.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: myhost
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: myhost
spec:
  # One `watch` to a skills folder, also during an update.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: {app: myhost}
  template:
    metadata:
      labels: {app: myhost}
    spec:
      automountServiceAccountToken: false
      # Or a Service whose name starts with "selffix" would set SELFFIX_* variables.
      enableServiceLinks: false
      securityContext:
        # One user for both containers, since a swap keeps each skill's owner.
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Or each start would open the private state to the group.
        fsGroupChangePolicy: OnRootMismatch
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: host
          image: YOUR_HOST_IMAGE
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, subPath: skills, mountPath: /skills}
            - {name: logs, mountPath: /logs}
        - name: selffix
          image: YOUR_SELFFIX_IMAGE
          env:
            - name: SELFFIX_TOKEN
              valueFrom:
                secretKeyRef: {name: selffix, key: token}
            - {name: SELFFIX_LOG, value: /logs/*}
            # A confined pod has no engine and no user namespaces, so proof stops at `parsed`.
            - {name: SELFFIX_SANDBOX, value: none}
          ports:
            - {name: review, containerPort: 8765}
          # No readiness probe: it would take the host out of service along with its sidecar.
          startupProbe:
            httpGet: {path: /healthz, port: review}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: review}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: data, subPath: skills, mountPath: /skills}
            - {name: data, subPath: state, mountPath: /state}
            - {name: logs, mountPath: /logs, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: myhost}
        - {name: logs, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
