# Build serving/Dockerfile, push it where the cluster can pull it, and put its name under `image`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stylecap
spec:
  # Longer than the startup probe allows, with time to pull the image.
  progressDeadlineSeconds: 900
  selector:
    matchLabels: {app: stylecap}
  template:
    metadata:
      labels: {app: stylecap}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      # The official image has no other build.
      nodeSelector: {kubernetes.io/arch: amd64}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      containers:
        - name: server
          image: stylecap-serving:1
          # For an export made with --xla: ["--xla_cpu_compilation_enabled=true"]
          args: []
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {memory: 6Gi}
          # The model's status answers 200 in any state, and its metadata only once it is warm.
          # Neither goes through the batching queue, and the Dockerfile keeps threads free for them.
          startupProbe:
            httpGet: {path: /v1/models/senti_attend/metadata, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /v1/models/senti_attend/metadata, port: http}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: grpc}
          # Lets the requests in flight finish. The server does not wait for them by itself.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "35"]
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: stylecap
spec:
  # TF Serving has no authentication, so only the cluster may reach it.
  type: ClusterIP
  selector: {app: stylecap}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: http, port: 8501, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: stylecap
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: stylecap}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
