# A StatefulSet, so that snapshots outlive the pod that wrote them.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mumd
spec:
  serviceName: mumd
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: mumd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mumd}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # Service links would add MUMD_* variables, which mumd reads as settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mumd
          image: mumd
          args: [run]
          envFrom:
            - configMapRef: {name: mumd-settings}
            - secretRef: {name: mumd}
          env:
            # Required: without it each pod would keep profiles of its own in an embedded server.
            - name: MUMD_REDIS
              valueFrom:
                secretKeyRef: {name: mumd, key: MUMD_REDIS}
          ports:
            - {name: monitor, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/mumd}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: mumd
  labels: {app.kubernetes.io/name: mumd}
spec:
  clusterIP: None
  # A worker that is not ready is the one whose metrics matter most.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: mumd}
  ports:
    - {name: monitor, port: 9464, targetPort: monitor}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mumd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: mumd}
