{{- range $poolName, $pool := .Values.workers }}
{{- if $pool.enabled }}
{{- $name := printf "%s-worker-%s" (include "layerguard.name" $) $poolName }}
{{- $component := list $ (printf "worker-%s" $poolName) }}
{{- $hasCa := and $.Values.tls.enabled $.Values.tls.caKey }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "layerguard.labels" $component | nindent 4 }}
spec:
  {{- if not $.Values.autoscaling.enabled }}
  replicas: {{ $pool.replicas }}
  {{- end }}
  # A new pod may have to wait for the GPU that an old one holds.
  strategy:
    rollingUpdate: { maxUnavailable: 1 }
  selector:
    matchLabels: {{- include "layerguard.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "layerguard.labels" $component | nindent 8 }}
    spec:
      {{- include "layerguard.pod" (list $ $pool) | nindent 6 }}
      containers:
        # No probes: a worker listens on no port, and exits when it cannot work.
        - name: worker
          {{- include "layerguard.container" (list $ $pool) | nindent 10 }}
          args:
            - worker
            - --device={{ $pool.device }}
            - --threads={{ $pool.threads }}
            - --slots={{ $pool.slots }}
            - --drain-timeout={{ int $.Values.drainSeconds }}s
          env:
            {{- include "layerguard.logEnv" $ | nindent 12 }}
            {{- include "layerguard.secretEnv" (list "LAYERGUARD_TOKEN" $.Values.tokens.workerSecretName "token") | nindent 12 }}
            - { name: LAYERGUARD_SERVER, value: {{ include "layerguard.serverUrl" $ | quote }} }
            {{- if $hasCa }}
            - { name: LAYERGUARD_CA_FILE, value: /etc/layerguard-tls/ca.crt }
            {{- else if not $.Values.tls.enabled }}
            - { name: LAYERGUARD_ALLOW_PLAINTEXT, value: "true" }
            {{- end }}
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- if $hasCa }}
            - { name: ca, mountPath: /etc/layerguard-tls, readOnly: true }
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- if $hasCa }}
        - name: ca
          secret:
            secretName: {{ quote $.Values.tls.secretName }}
            # Not the private key.
            items: [{ key: {{ quote $.Values.tls.caKey }}, path: ca.crt }]
        {{- end }}
{{- if $.Values.autoscaling.enabled }}
{{- if not $.Values.monitoring.serviceMonitor }}{{ fail "autoscaling needs monitoring.serviceMonitor" }}{{ end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}
  labels: {{- include "layerguard.labels" $component | nindent 4 }}
spec:
  scaleTargetRef: { name: {{ $name }} }
  minReplicaCount: {{ $pool.minReplicas }}
  maxReplicaCount: {{ $pool.maxReplicas }}
  pollingInterval: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "set autoscaling.prometheusUrl" $.Values.autoscaling.prometheusUrl | quote }}
        # Every coordinator reports the whole queue.
        query: max(layerguard_queue_depth{namespace="{{ $.Release.Namespace }}",service="{{ include "layerguard.name" $ }}-metrics"})
        threshold: {{ quote $pool.slots }}
        # No answer is not an empty queue.
        ignoreNullValues: "false"
{{- end }}
{{- end }}
{{- end }}
