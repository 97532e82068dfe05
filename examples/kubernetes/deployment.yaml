apiVersion: v1
kind: ConfigMap
metadata:
  name: order-timeout
data:
  order-timeout.yaml: |
    # The probes come to the pod's address, not to loopback.
    console:
      host: ${CONSOLE_HOST:-0.0.0.0}
      port: ${CONSOLE_PORT:-3900}
      password: ${CONSOLE_PASSWORD}
    # Put your own orders and steps here.
    orders:
      table: orders
      id: id
      unpaid: status = 'UNPAID'
      cancel: status = 'CANCELLED', cancelled_at = NOW(3)
      deadline: expires_at
      timezone: UTC
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: order-timeout
spec:
  replicas: 2
  selector:
    matchLabels: { app: order-timeout }
  template:
    metadata:
      labels: { app: order-timeout }
    spec:
      # A worker stops within 25 s.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      # Or a Service named "console" would set CONSOLE_PORT.
      enableServiceLinks: false
      containers:
        - name: worker
          image: registry.example.com/order-timeout:0.3.0
          ports:
            - { name: console, containerPort: 3900 }
          startupProbe:
            httpGet: { path: /livez, port: console }
            periodSeconds: 2
            failureThreshold: 30
          # Never /healthz: that fails while MySQL is away, which no restart mends.
          livenessProbe:
            httpGet: { path: /livez, port: console }
            timeoutSeconds: 5
          # A rollout keeps the old workers until the new ones can cancel.
          readinessProbe:
            httpGet: { path: /healthz, port: console }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: config, mountPath: /config, readOnly: true }
      volumes:
        - name: config
          projected:
            sources:
              - configMap: { name: order-timeout }
              # Holds the file .env, with DATABASE_URL, REDIS_URL and CONSOLE_PASSWORD.
              - secret: { name: order-timeout }
