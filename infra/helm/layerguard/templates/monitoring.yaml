{{- $name := include "layerguard.name" . }}
{{- $component := list . "metrics" }}
# Metrics need no token, so they stay off the Service that may be exposed.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  labels: {{- include "layerguard.labels" $component | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "layerguard.selector" (list . "coordinator") | nindent 4 }}
  ports:
    - { name: metrics, port: 7421, targetPort: metrics }
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels:
    {{- include "layerguard.labels" $component | nindent 4 }}
    {{- with .Values.monitoring.serviceMonitorLabels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "layerguard.selector" $component | nindent 6 }}
  endpoints:
    - { port: metrics, path: /metrics, interval: 15s }
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels:
    {{- include "layerguard.labels" $component | nindent 4 }}
    grafana_dashboard: "1"
data:
  layerguard.json: | {{- .Files.Get "dashboard.json" | nindent 4 }}
{{- end }}
