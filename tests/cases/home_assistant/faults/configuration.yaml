action:
blocking:
component:
declines:
deprecated:
lacks_package:
offline:
poller:
removed_in_yaml:
threads:
unparsable:
wrapper:
sensor:
  - platform: deprecated
  - platform: entities
  - platform: removed_in_platform
  - platform: yaml_platform
script:
  share:
    sequence: {action: action.share, data: {total: 6, people: 0}}
