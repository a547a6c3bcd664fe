# The chart makes no Secret. Each `secretName` names one that you make in the release's namespace.

image:
  # Required: where you pushed the images of infra/Dockerfile.
  repository: ""
  # The chart's appVersion unless set.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Key `url`: postgres://USER:PASSWORD@HOST/DATABASE
database:
  secretName: layerguard-database

store:
  # Required: s3://BUCKET/PREFIX, in a bucket that exists.
  url: ""
  # For a server other than Amazon's.
  endpoint: ""
  region: ""
  # Keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Set it to "" to use the service account's cloud role.
  secretName: layerguard-store
  # Of the service account that coordinators and Ballista executors use. Workers never get it.
  serviceAccountAnnotations: {}

# Key `token` in each.
tokens:
  adminSecretName: layerguard-admin-token
  workerSecretName: layerguard-worker-token

tls:
  # `false` sends tokens and G-code in plain text, which suits only a mesh that encrypts for you.
  enabled: true
  # Keys tls.crt and tls.key, as cert-manager writes them.
  secretName: layerguard-tls
  # The key in that Secret with the CA that workers trust. Set it to "" for a public CA.
  caKey: ca.crt

logFilter: warn,layerguard=info
# How long calls and tasks get to end after SIGTERM.
drainSeconds: 20

coordinator:
  replicas: 2
  # The host that workers dial, which the certificate must name. NAME.NAMESPACE.svc unless set.
  host: ""
  # Its one port carries the console, the gateway and gRPC.
  service:
    type: ClusterIP
    annotations: {}
  # More settings from docs/operating.md, as TOML with dotted keys, such as `retention.uploads = "7d"`.
  extraConfig: ""
  resources:
    requests: { cpu: "1", memory: 2Gi }
    # The console draws up to two toolpaths at once, with 1 GiB each.
    limits: { memory: 6Gi }
  nodeSelector: {}
  tolerations: []

# The coordinators take uploads from slicers for these printers; see docs/gateway.md.
gateway:
  # Each has `host` and `url`, and may have `folder`, `storage` and `username`. `apiKeyFrom`, `passwordFrom`
  # and `caFrom` each name a key of the Secret below. For example:
  #   mk4: { host: prusalink, url: "http://mk4.example", passwordFrom: mk4 }
  printers: {}
  # Needed once a printer names one of its keys. Only coordinators get it.
  secretName: layerguard-printer-keys

# Each pool is a Deployment. `replicas` holds without autoscaling, `minReplicas` and `maxReplicas` with it.
workers:
  cpu:
    enabled: true
    device: cpu
    imageTagSuffix: ""
    threads: 2
    slots: 4
    replicas: 2
    minReplicas: 1
    maxReplicas: 20
    resources:
      requests: { cpu: "2", memory: 2Gi }
      limits: { memory: 4Gi }
    runtimeClassName: ""
    nodeSelector: {}
    tolerations: []
  gpu:
    enabled: false
    device: cuda
    imageTagSuffix: -cuda
    threads: 8
    # A batch holds one call from each shard in progress, so a GPU needs more of them.
    slots: 32
    replicas: 1
    minReplicas: 0
    maxReplicas: 4
    resources:
      requests: { cpu: "8", memory: 8Gi }
      limits: { memory: 16Gi, nvidia.com/gpu: 1 }
    runtimeClassName: ""
    nodeSelector: {}
    tolerations:
      - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }

# Needs KEDA, and `monitoring.serviceMonitor`. A pool gets a worker for every `slots` tasks in the queue.
autoscaling:
  enabled: false
  # Required: such as http://prometheus-operated.monitoring:9090
  prometheusUrl: ""

monitoring:
  # Needs the Prometheus Operator.
  serviceMonitor: false
  serviceMonitorLabels: {}
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false

# Shares SQL among executors. Ballista has no authentication, so the cluster must enforce NetworkPolicies.
ballista:
  enabled: false
  scheduler:
    resources:
      requests: { cpu: 500m, memory: 1Gi }
      limits: { memory: 2Gi }
  executor:
    replicas: 2
    threads: 4
    resources:
      requests: { cpu: "4", memory: 4Gi }
      limits: { memory: 8Gi }
    nodeSelector: {}
    tolerations: []
