# Samples every node, and uploads its counts. For Kubernetes 1.30 or later.
# Change the image, the [upload] settings, the role and the region.
apiVersion: v1
kind: Namespace
metadata:
  name: sprofd
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sprofd, namespace: sprofd}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sprofd, namespace: sprofd}
data:
  sprofd.conf: |
    [upload]
    to = s3://profiles/prod
    services = shop
  aws.conf: |
    [default]
    region = us-east-1
    credential_process = /usr/local/bin/assume-role.sh
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: sprofd, namespace: sprofd}
spec:
  selector:
    matchLabels: {app: sprofd}
  template:
    metadata:
      labels: {app: sprofd}
    spec:
      serviceAccountName: sprofd
      hostPID: true # the daemon samples its own pid namespace
      nodeSelector: {kubernetes.io/os: linux}
      terminationGracePeriodSeconds: 120
      containers:
        - name: sample
          image: sprofd:0.2.0
          args: [run, --config, /config/sprofd.conf]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: true # Kubernetes demands it with SYS_ADMIN
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, BPF, SYS_RESOURCE, SETUID, SETGID, KILL]
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: state, mountPath: /var/lib/sprofd}
            - {name: run, mountPath: /run}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
      # A sidecar is stopped last, so its final upload follows the daemon's final flush.
      initContainers:
        - name: upload
          restartPolicy: Always
          image: sprofd:0.2.0
          args: [upload, --config, /config/sprofd.conf, --every, 1h, --host, $(NODE)]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: AWS_CONFIG_FILE, value: /config/aws.conf}
            - {name: AWS_ROLE_ARN, value: "arn:aws:iam::ACCOUNT:role/sprofd-host"}
            - {name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /identity/token}
            - {name: AWS_ENDPOINT_URL_STS, value: "https://sts.REGION.amazonaws.com"}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 5m, memory: 32Mi}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: state, mountPath: /var/lib/sprofd}
            - {name: identity, mountPath: /identity, readOnly: true}
      volumes:
        - {name: config, configMap: {name: sprofd}}
        - {name: state, hostPath: {path: /var/lib/sprofd-node, type: DirectoryOrCreate}}
        - {name: run, emptyDir: {}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - name: identity
          projected:
            sources:
              - serviceAccountToken: {audience: sts.amazonaws.com, path: token}
