"""A Redis cluster, and a master with a replica and a Sentinel. All of their ports are on loopback."""

from contextlib import suppress
from itertools import combinations

import redis

from support.servers import RedisServer, free_port, wait_until

PASSWORD, SENTINEL_PASSWORD = "redis-secret-93ab", "sentinel-secret-27de"
# The commands that docs/settings.md lists.
READER_MAY, IN_A_CLUSTER = "+hmget +scan +select", "+cluster|slots +asking +command"
WRITER_MAY = f"{READER_MAY} +hset +hdel +get +getset"


class RedisCluster:
    def __init__(self, folder, tls):
        buses = [free_port() for _ in range(4)]
        lines = ["cluster-enabled yes", "cluster-node-timeout 120000", "repl-diskless-sync-delay 0"]
        lines += [f"user kin on >{PASSWORD} ~* {WRITER_MAY} {IN_A_CLUSTER}", f"masterauth {PASSWORD}"]
        self.servers = [RedisServer(folder, PASSWORD, *lines, f"cluster-port {bus}", tls=tls) for bus in buses]
        self.masters = self.servers[:3]  # the other is a spare
        # The last has too few slots to get one of the marker's fixed ones.
        for n, slots in enumerate([(0, 8000), (8001, 16200), (16201, 16383)]):
            self.tell(n, "CLUSTER", "ADDSLOTSRANGE", *slots)
            self.tell(n, "CLUSTER", "SET-CONFIG-EPOCH", n + 1)
        for n, other in combinations(range(4), 2):
            self.tell(n, "CLUSTER", "MEET", "127.0.0.1", self.servers[other].port, buses[other])
        self.wait_until_whole()
        seeds = f"127.0.0.1:{free_port()},{self.servers[0].address}"  # the first is down
        self.url = f"rediss+cluster://kin:{PASSWORD}@{seeds}?{tls.redis_query(locked=False)}"

    def tell(self, node, *words):
        return self.servers[node].client.execute_command(*words)

    def wait_until_whole(self):
        wait_until(lambda: all(b"cluster_state:ok" in self.tell(n, "CLUSTER", "INFO") for n in range(4)))

    def begin_moving(self, slot, source, target):
        """Its keys move, and the slot stays the source's."""
        self.tell(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", self.tell(source, "CLUSTER", "MYID"))
        self.tell(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", self.tell(target, "CLUSTER", "MYID"))
        keys, port = self.tell(source, "CLUSTER", "GETKEYSINSLOT", slot, 1000), self.servers[target].port
        self.tell(source, "MIGRATE", "127.0.0.1", port, "", 0, 60_000, "AUTH", PASSWORD, "KEYS", *keys)

    def end_moving(self, slot, source, target):
        for node in (target, source):
            self.tell(node, "CLUSTER", "SETSLOT", slot, "NODE", self.tell(target, "CLUSTER", "MYID"))

    def fail_over(self, master):
        """The spare copies it and takes its place, and it dies."""
        self.tell(3, "CLUSTER", "REPLICATE", self.tell(master, "CLUSTER", "MYID"))
        wait_until(lambda: self.servers[3].client.info("replication").get("master_link_status") == "up")
        self.servers[master].stop()
        self.tell(3, "CLUSTER", "FAILOVER", "TAKEOVER")

    def stop(self):
        for server in self.servers:
            server.stop()


class WatchedRedis:
    """Stock Feast can give a Sentinel a password or use TLS, and shows it no certificate."""

    def __init__(self, folder, tls=None):
        lines = [f"masterauth {PASSWORD}", "repl-diskless-sync-delay 0"]
        self.master = RedisServer(folder, PASSWORD, *lines, tls=tls)
        self.replica = RedisServer(folder, PASSWORD, *lines, f"replicaof 127.0.0.1 {self.master.port}", tls=tls)
        wait_until(lambda: self.replica.client.info("replication")["master_link_status"] == "up")
        lines = [f"sentinel monitor features 127.0.0.1 {self.master.port} 1", f"sentinel auth-pass features {PASSWORD}"]
        lines += ["tls-auth-clients no"] if tls else []
        self.sentinel = RedisServer(folder, None if tls else SENTINEL_PASSWORD, *lines, tls=tls, is_sentinel=True)
        query = tls.redis_query() if tls else f"sentinel_password={SENTINEL_PASSWORD}"
        self.url = f"redis{'s' * bool(tls)}+sentinel://:{PASSWORD}@{self.sentinel.address}/features/2?{query}"

    def fail_over(self):
        def begins():
            with suppress(redis.ResponseError):  # until it has heard from the replica
                return self.sentinel.client.execute_command("SENTINEL", "FAILOVER", "features")

        wait_until(begins)
        wait_until(lambda: self.sentinel.client.sentinel_masters()["features"]["port"] == self.replica.port)

    def stop(self):
        for server in (self.sentinel, self.replica, self.master):
            server.stop()
