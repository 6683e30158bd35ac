"""Redis, a proxy in front of it, and the nodes that use them."""

import contextlib
import uuid

import pytest
from observing import OPEN
from redis_cluster import RedisCluster
from redis_proxy import RedisProxy
from redis_server import Redis


@pytest.fixture
def start_redis(tmp_path):
    """Takes Redis's settings and options. Each is ended after the test."""
    with contextlib.ExitStack() as servers:
        yield lambda *lines, **options: servers.enter_context(Redis(tmp_path, *lines, **options))


@pytest.fixture
def redis(start_redis):
    return start_redis()


@pytest.fixture
def redis_cluster(tmp_path):
    with RedisCluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture
def proxy(redis):
    with RedisProxy(redis) as proxy:
        yield proxy


@pytest.fixture
def start_node(redis, start_channel_server):
    """Starts a channel_server that allows every topic, on `redis` or `via` a proxy."""
    return lambda *flags, via=redis: start_channel_server(
        "--allow-topics", ">", "--redis", via.url, *flags
    )


@pytest.fixture
def node(start_node):
    return start_node()


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    """One takes seconds to form, so the tests share it, each under a prefix of its own."""
    with RedisCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(params=["in-process", "redis", "redis-cluster"])
def deploy(request, start_redis, start_channel_server):
    """Starts one broker or `count` on one Redis, and returns `count` places to connect to."""

    def deploy(*flags, count=2):
        if request.param == "in-process":
            return [start_channel_server(*flags)] * count
        alone = request.param == "redis"
        redis = start_redis() if alone else request.getfixturevalue("shared_cluster")
        flags += ("--redis", redis.url, "--redis-prefix", uuid.uuid4())
        return [start_channel_server(*flags) for _ in range(count)]

    return deploy


@pytest.fixture
def nodes(deploy):
    return deploy(*OPEN)
