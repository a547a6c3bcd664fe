{{/* Short enough for the longest suffix. */}}
{{- define "layerguard.name" -}}
{{- ternary .Release.Name (printf "%s-layerguard" .Release.Name) (contains "layerguard" .Release.Name) | trunc 44 | trimSuffix "-" -}}
{{- end }}

{{- define "layerguard.serverUrl" -}}
{{- $host := .Values.coordinator.host | default (printf "%s.%s.svc" (include "layerguard.name" .) .Release.Namespace) -}}
{{ ternary "https" "http" .Values.tls.enabled }}://{{ $host }}:7420
{{- end }}

{{/* These two take (list $ COMPONENT). */}}
{{- define "layerguard.selector" -}}
app.kubernetes.io/name: layerguard
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "layerguard.labels" -}}
{{ include "layerguard.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* What every pod has. Takes (list $ THE_COMPONENT'S_VALUES). */}}
{{- define "layerguard.pod" -}}
{{- $root := first . -}}
automountServiceAccountToken: false
enableServiceLinks: false
terminationGracePeriodSeconds: {{ add $root.Values.drainSeconds 15 }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key := list "runtimeClassName" "nodeSelector" "tolerations" }}
{{- with get (last $) $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* What every container has. Takes the same. */}}
{{- define "layerguard.container" -}}
{{- $root := first . -}}
{{- $image := $root.Values.image -}}
image: "{{ required "set image.repository" $image.repository }}:{{ $image.tag | default $root.Chart.AppVersion }}{{ get (last .) "imageTagSuffix" }}"
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson (last .).resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "layerguard.logEnv" -}}
- { name: LAYERGUARD_LOG, value: {{ toJson .Values.logFilter }} }
{{- end }}

{{/* Takes (list VARIABLE SECRET KEY). */}}
{{- define "layerguard.secretEnv" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: { name: {{ index . 1 | required (printf "name the Secret for %s" (index . 0)) | quote }}, key: {{ index . 2 }} }
{{- end }}

{{- define "layerguard.storeUrl" -}}
{{- if not (hasPrefix "s3://" .Values.store.url) }}{{ fail "set store.url to s3://BUCKET/PREFIX" }}{{ end -}}
{{ toJson .Values.store.url }}
{{- end }}

{{- define "layerguard.storeEnv" -}}
{{- with .Values.store.endpoint }}
- { name: AWS_ENDPOINT_URL_S3, value: {{ toJson . }} }
{{- end }}
{{- with .Values.store.region }}
- { name: AWS_REGION, value: {{ toJson . }} }
{{- end }}
{{- with .Values.store.secretName }}
{{ include "layerguard.secretEnv" (list "AWS_ACCESS_KEY_ID" . "AWS_ACCESS_KEY_ID") }}
{{ include "layerguard.secretEnv" (list "AWS_SECRET_ACCESS_KEY" . "AWS_SECRET_ACCESS_KEY") }}
{{- end }}
{{- end }}

{{/* Not empty if a printer names a key of the gateway's Secret. */}}
{{- define "layerguard.hasPrinterKeys" -}}
{{- range .Values.gateway.printers }}{{ .apiKeyFrom }}{{ .passwordFrom }}{{ .caFrom }}{{ end -}}
{{- end }}

{{/* Any other setting is refused, so that a key cannot end up in the ConfigMap. */}}
{{- define "layerguard.printers" -}}
{{- $fromSecret := dict "apiKeyFrom" "api_key.file" "passwordFrom" "password.file" "caFrom" "ca_file" -}}
{{- range $name, $printer := .Values.gateway.printers }}
{{- range $setting, $value := $printer }}
{{- if hasKey $fromSecret $setting }}
gateway.printers.{{ toJson $name }}.{{ get $fromSecret $setting }} = {{ print "/etc/layerguard-printers/" $value | toJson }}
{{- else if has $setting (list "host" "url" "folder" "storage" "username") }}
gateway.printers.{{ toJson $name }}.{{ $setting }} = {{ toString $value | toJson }}
{{- else }}
{{- fail (printf "gateway.printers.%s.%s is unknown; name keys with apiKeyFrom or passwordFrom" $name $setting) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "layerguard.config" -}}
version = 1
listen = "0.0.0.0:7420"
metrics_listen = "0.0.0.0:7421"
drain_timeout = "{{ int .Values.drainSeconds }}s"
store.url = {{ include "layerguard.storeUrl" . }}
{{- if .Values.tls.enabled }}
tls.certificate = "/etc/layerguard-tls/tls.crt"
tls.key = "/etc/layerguard-tls/tls.key"
{{- else }}
allow_plaintext = true
{{- end }}
{{- if .Values.ballista.enabled }}
sql.ballista_url = "http://{{ include "layerguard.name" . }}-ballista-scheduler:50050"
{{- end }}
{{- include "layerguard.printers" . }}
{{ .Values.coordinator.extraConfig }}
{{- end }}
