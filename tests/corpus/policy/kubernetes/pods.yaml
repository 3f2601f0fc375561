apiVersion: security-profiles-operator.x-k8s.io/v1beta1
kind: SeccompProfile
metadata: {name: tight}
spec:
  defaultAction: SCMP_ACT_ALLOW
  syscalls:
    - {action: SCMP_ACT_ERRNO, names: [bpf, io_uring_setup]}
---
apiVersion: v1
kind: List
items:
  - apiVersion: batch/v1
    kind: CronJob
    spec:
      jobTemplate:
        spec:
          template:
            metadata:
              annotations: {team: sandboxes}
            spec:
              hostUsers: false
              hostIPC: no
              securityContext:
                runAsUser: 1000
                seccompProfile: {type: Localhost, localhostProfile: operator/tight.json}
              containers:
                - name: job
                  image: job
                  securityContext: &confined
                    allowPrivilegeEscalation: false
                    readOnlyRootFilesystem: true
                    capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
                  resources:
                    limits: {memory: 512Mi, cpu: 500m}
                  volumeMounts:
                    - {name: scratch, mountPath: /tmp}
                    - {name: data, mountPath: /data, subPath: in, readOnly: true, recursiveReadOnly: Enabled}
              initContainers:
                - name: fetch
                  image: fetch
                  securityContext:
                    <<: *confined
                    procMount: Default
              volumes:
                - {name: scratch, emptyDir: {}}
                - {name: data, hostPath: {path: /srv/data}}
