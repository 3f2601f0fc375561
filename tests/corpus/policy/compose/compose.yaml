x-confined: &confined
  image: job
  read_only: true
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true
    - seccomp=unconfined
  pids_limit: 100
services:
  job:
    <<: *confined
    user: "1000:1000"
    network_mode: none
    mem_limit: 1gb
    volumes:
      - cache:/cache
      - /srv/in:/in:ro
      - type: bind
        source: ./out
        target: /out
        bind: {propagation: rprivate}
    secrets: [token]
  helper:
    <<: *confined
    cap_add: [NET_RAW]
    devices: ["/dev/fuse:/dev/fuse"]
    device_cgroup_rules: ["c 189:* rwm"]
    networks: [inside]
    deploy:
      resources:
        limits: {memory: 256M}
networks:
  inside: {internal: true}
volumes:
  cache:
    driver_opts: {type: none, o: bind, device: /srv/cache}
secrets:
  token: {file: ./token}
