# A Dask scheduler, its workers, and `texpipe serve`. Before applying:
#   kubectl create secret generic texpipe --from-env-file=texpipe.env    (AWS_*, and PREFECT_API_* if any)
#   kubectl create configmap texpipe --from-file=catalog.yaml
# and replace registry.example.com/texpipe with the image built from deploy/Dockerfile.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: texpipe-scheduler
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: texpipe, role: scheduler}
  template:
    metadata:
      labels: {app: texpipe, role: scheduler}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: scheduler
          image: registry.example.com/texpipe:latest
          args: [dask, scheduler, --port, "8786", --no-dashboard]
          ports:
            - containerPort: 8786
          readinessProbe:
            tcpSocket: {port: 8786}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: texpipe-scheduler
spec:
  selector: {app: texpipe, role: scheduler}
  ports:
    - port: 8786
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: texpipe-worker
spec:
  replicas: 8
  selector:
    matchLabels: {app: texpipe, role: worker}
  template:
    metadata:
      labels: {app: texpipe, role: worker}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: worker
          image: registry.example.com/texpipe:latest
          args: [dask, worker, "tcp://texpipe-scheduler:8786", --nthreads, "1", --memory-limit, 1.8GB, --no-dashboard]
          envFrom:
            - secretRef: {name: texpipe}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: texpipe-flows
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: texpipe, role: flows}
  template:
    metadata:
      labels: {app: texpipe, role: flows}
    spec:
      automountServiceAccountToken: false
      securityContext: {fsGroup: 10001}
      containers:
        - name: flows
          image: registry.example.com/texpipe:latest
          args: [texpipe, serve, --catalog, /app/config/catalog.yaml, --state, /app/state/prefect]
          envFrom:
            - secretRef: {name: texpipe}
          volumeMounts:
            - {name: catalog, mountPath: /app/config}
            - {name: state, mountPath: /app/state}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: catalog
          configMap: {name: texpipe}
        - name: state
          persistentVolumeClaim: {claimName: texpipe-state}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: texpipe-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
# Whoever reaches the scheduler or a worker can run code on it, so only texpipe's own pods may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: texpipe
spec:
  podSelector:
    matchLabels: {app: texpipe}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: texpipe}
