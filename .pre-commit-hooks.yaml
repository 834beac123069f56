- id: selffix-scan
  name: selffix scan
  description: Refuse a commit that holds a skill which its host would not load.
  entry: selffix scan
  language: python
  require_serial: true
