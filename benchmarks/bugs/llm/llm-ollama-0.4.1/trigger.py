from inputs import list_models, silent_port

print(list_models(silent_port).stdout)
