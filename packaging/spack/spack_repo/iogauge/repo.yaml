repo:
  namespace: iogauge
  api: v2.0
