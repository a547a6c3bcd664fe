{{- if .Values.ballista.enabled }}
{{- $name := include "layerguard.name" . }}
{{- $scheduler := list . "ballista-scheduler" }}
{{- $executor := list . "ballista-executor" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-ballista-scheduler
  labels: {{- include "layerguard.labels" $scheduler | nindent 4 }}
spec:
  # Its state is in memory, so there must never be two.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "layerguard.selector" $scheduler | nindent 6 }}
  template:
    metadata:
      labels: {{- include "layerguard.labels" $scheduler | nindent 8 }}
    spec:
      {{- include "layerguard.pod" (list . .Values.ballista.scheduler) | nindent 6 }}
      containers:
        - name: scheduler
          {{- include "layerguard.container" (list . .Values.ballista.scheduler) | nindent 10 }}
          args: [ballista, scheduler, --listen, "0.0.0.0:50050"]
          env: {{- include "layerguard.logEnv" . | nindent 12 }}
          ports: [{ name: ballista, containerPort: 50050 }]
          readinessProbe:
            tcpSocket: { port: ballista }
          volumeMounts: [{ name: tmp, mountPath: /tmp }]
      volumes: [{ name: tmp, emptyDir: {} }]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-ballista-scheduler
  labels: {{- include "layerguard.labels" $scheduler | nindent 4 }}
spec:
  selector: {{- include "layerguard.selector" $scheduler | nindent 4 }}
  ports: [{ name: ballista, port: 50050, targetPort: ballista }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-ballista-executor
  labels: {{- include "layerguard.labels" $executor | nindent 4 }}
spec:
  replicas: {{ .Values.ballista.executor.replicas }}
  selector:
    matchLabels: {{- include "layerguard.selector" $executor | nindent 6 }}
  template:
    metadata:
      labels: {{- include "layerguard.labels" $executor | nindent 8 }}
    spec:
      {{- include "layerguard.pod" (list . .Values.ballista.executor) | nindent 6 }}
      serviceAccountName: {{ $name }}-store
      containers:
        - name: executor
          {{- include "layerguard.container" (list . .Values.ballista.executor) | nindent 10 }}
          args:
            - ballista
            - executor
            - --scheduler=http://{{ $name }}-ballista-scheduler:50050
            - --listen=0.0.0.0:50051
            - --external-host=$(POD_IP)
            - --threads={{ .Values.ballista.executor.threads }}
            - --store
            - {{ include "layerguard.storeUrl" . }}
          env:
            {{- include "layerguard.logEnv" . | nindent 12 }}
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            {{- include "layerguard.storeEnv" . | indent 12 }}
          ports: [{ name: ballista, containerPort: 50051 }]
          readinessProbe:
            tcpSocket: { port: ballista }
          volumeMounts: [{ name: tmp, mountPath: /tmp }]
      volumes: [{ name: tmp, emptyDir: {} }]
{{- range $target := list $scheduler $executor }}
---
# Whoever reaches Ballista can read the whole store.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-{{ last $target }}
  labels: {{- include "layerguard.labels" $target | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "layerguard.selector" $target | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: ballista }]
      from:
        {{- range $source := list (list $ "coordinator") $scheduler $executor }}
        - podSelector:
            matchLabels: {{- include "layerguard.selector" $source | nindent 14 }}
        {{- end }}
{{- end }}
{{- end }}
