# Push the image of docker/Dockerfile, name it below, and:
#   kubectl create configmap stageprop --from-file=stageprop.toml
#   kubectl create secret generic stageprop --from-env-file=passwords.env
#   kubectl apply --filename docker/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stageprop
spec:
  # A lock in the target database admits one run at a time, so either replica can take over.
  replicas: 2
  selector:
    matchLabels: {app: stageprop}
  template:
    metadata:
      labels: {app: stageprop}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: stageprop}
      containers:
        - name: watch
          image: stageprop:0.1.0
          args: [watch, --on-conflict=hold, "--listen=0.0.0.0:9464", --log-format=json]
          envFrom:
            - secretRef: {name: stageprop}
          ports:
            - {name: metrics, containerPort: 9464}
          # /healthz fails with a pipeline, which a restart would not mend: alert on stageprop_up.
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: configuration, mountPath: /etc/stageprop, readOnly: true}
      volumes:
        - name: configuration
          configMap: {name: stageprop}
