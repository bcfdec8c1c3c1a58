# Stockgate beside each of the shop's pods. Put in your own two images, then:
#
#   kubectl create secret generic stockgate --from-literal=ADMIN_TOKEN=$(openssl rand -hex 16) \
#     --from-literal=LEDGER_URL=postgres://stockgate:PASSWORD@postgres/shop --from-literal=REDIS_URL=redis://redis:6379
#   kubectl apply -f sidecar.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: stockgate
data:
  stockgate.yaml: |
    version: 1
    listen: 0.0.0.0:8080
    # List your ingress's addresses. Otherwise every client has one of them, and they share its bucket.
    # trusted_proxies: [10.0.8.0/24]
    admin:
      listen: 0.0.0.0:9090 # check warns of this; the kubelet's probes need it
      token: ${ADMIN_TOKEN}
    server:
      drain_delay: 5s # until the Service has dropped the pod
    ledger:
      url: ${LEDGER_URL} # never SQLite: each pod would sell the whole stock
    redis:
      url: ${REDIS_URL}
    upstreams:
      shop:
        servers: ["http://127.0.0.1:8081"]
        max_in_flight: 32
    buyer: header:X-User-Id # a client can write this itself: see docs/shop/lookups.md#buyers
    limits:
      per-ip: {by: ip, rate: 20/s, burst: 40}
    sales:
      launch:
        per_buyer: 1
        items:
          "1001": {total: 100}
    routes:
      - name: order
        match: {method: POST, path: /api/orders}
        upstream: shop
        order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
        filters:
          - limit: per-ip
          - stock
      - name: rest
        upstream: shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 3
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      terminationGracePeriodSeconds: 75
      containers:
        - name: shop
          image: your-shop:1.0 # listening on port 8081
          readinessProbe:
            tcpSocket: {port: 8081}
          lifecycle:
            preStop:
              sleep: {seconds: 45} # the shop must outlast the gateway's drain; needs Kubernetes 1.30
        # An ordinary container: one under initContainers would be stopped after the shop.
        - name: stockgate
          image: stockgate:local
          envFrom:
            - secretRef: {name: stockgate}
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: stockgate, mountPath: /etc/stockgate, readOnly: true} # with subPath, changes would not arrive
      volumes:
        - name: stockgate
          configMap: {name: stockgate}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: shop}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# An order that reaches the shop's own port is not guarded, so only the gateway's ports are open.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shop
spec:
  podSelector:
    matchLabels: {app: shop}
  ingress:
    - ports: [{port: 8080}]
    - ports: [{port: 9090}]
      from:
        - podSelector: {} # this namespace; add your Prometheus's
