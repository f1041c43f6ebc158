# A sweep in 8 shards. Each pod writes its report to the volume; see docs/ci.md for merging them.
apiVersion: batch/v1
kind: Job
metadata:
  name: nopdiff-sweep
spec:
  completionMode: Indexed
  completions: 8 # keep equal to SHARDS
  parallelism: 8
  backoffLimit: 8
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/arch: amd64
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
      containers:
        - name: diffrun
          image: nopdiff # your own image, with diffrun, a shell, Capstone and Zydis
          env:
            - {name: SHARDS, value: "8"}
            - {name: REPORTS, value: /reports}
          # Exit 1 means findings, which a second try would only repeat.
          command:
            - sh
            - -c
            - diffrun sweep --prefixes 3 --oracles model,x86asm,capstone,zydis --shard "$JOB_COMPLETION_INDEX/$SHARDS" --out "$REPORTS/shard-$JOB_COMPLETION_INDEX.json" || test $? = 1
          resources:
            requests: {cpu: "1", memory: 256Mi}
          volumeMounts:
            - {name: reports, mountPath: /reports}
      volumes:
        - name: reports
          persistentVolumeClaim:
            claimName: nopdiff-reports # ReadWriteMany
