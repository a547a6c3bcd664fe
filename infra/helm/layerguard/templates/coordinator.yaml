{{- $name := include "layerguard.name" . }}
{{- $component := list . "coordinator" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-store
  labels: {{- include "layerguard.labels" $component | nindent 4 }}
  annotations: {{ toJson .Values.store.serviceAccountAnnotations }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-coordinator
  labels: {{- include "layerguard.labels" $component | nindent 4 }}
data:
  coordinator.toml: | {{- include "layerguard.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-coordinator
  labels: {{- include "layerguard.labels" $component | nindent 4 }}
spec:
  replicas: {{ .Values.coordinator.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "layerguard.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "layerguard.labels" $component | nindent 8 }}
      annotations:
        checksum/config: {{ include "layerguard.config" . | sha256sum | quote }}
    spec:
      {{- include "layerguard.pod" (list . .Values.coordinator) | nindent 6 }}
      serviceAccountName: {{ $name }}-store
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "layerguard.selector" $component | nindent 14 }}
      containers:
        - name: coordinator
          {{- include "layerguard.container" (list . .Values.coordinator) | nindent 10 }}
          args: [serve, --no-worker, --config, /etc/layerguard/coordinator.toml]
          env:
            {{- include "layerguard.logEnv" . | nindent 12 }}
            {{- include "layerguard.secretEnv" (list "LAYERGUARD_TOKEN" .Values.tokens.adminSecretName "token") | nindent 12 }}
            {{- include "layerguard.secretEnv" (list "LAYERGUARD_DATABASE_URL" .Values.database.secretName "url") | nindent 12 }}
            {{- include "layerguard.storeEnv" . | indent 12 }}
          ports:
            - { name: grpc, containerPort: 7420 }
            - { name: metrics, containerPort: 7421 }
          # The kubelet's gRPC probe cannot speak TLS. These paths give the gRPC health service's answers.
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The Service stops sending new connections here before the listener closes.
            preStop:
              exec: { command: [sleep, "5"] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: config, mountPath: /etc/layerguard, readOnly: true }
            {{- if .Values.tls.enabled }}
            - { name: tls, mountPath: /etc/layerguard-tls, readOnly: true }
            {{- end }}
            {{- if include "layerguard.hasPrinterKeys" . }}
            - { name: printer-keys, mountPath: /etc/layerguard-printers, readOnly: true }
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        - name: config
          configMap: { name: {{ $name }}-coordinator }
        {{- if .Values.tls.enabled }}
        - name: tls
          secret: { secretName: {{ required "set tls.secretName" .Values.tls.secretName | quote }} }
        {{- end }}
        {{- if include "layerguard.hasPrinterKeys" . }}
        - name: printer-keys
          secret: { secretName: {{ required "set gateway.secretName" .Values.gateway.secretName | quote }} }
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "layerguard.labels" $component | nindent 4 }}
  annotations: {{ toJson .Values.coordinator.service.annotations }}
spec:
  type: {{ .Values.coordinator.service.type }}
  selector: {{- include "layerguard.selector" $component | nindent 4 }}
  ports:
    - { name: {{ ternary "tls" "grpc" .Values.tls.enabled }}, port: 7420, targetPort: grpc }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-coordinator
  labels: {{- include "layerguard.labels" $component | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "layerguard.selector" $component | nindent 6 }}
