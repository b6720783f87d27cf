---
cdiVersion: "0.6.0"
kind: example.com/gpu
containerEdits: &shared
  env: [A=b]
  mounts:
    - {hostPath: /lib/a, containerPath: /lib/b, options: [ro]}
devices:
  - name: "0"
    containerEdits: *shared
  - name: !!str all
    containerEdits:
      deviceNodes:
        - path: >-
            /dev/a
