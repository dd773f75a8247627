"""A broker that is down, restarts, drops connections or moves its leaders."""

from kafka import errors
from kafka.protocol import consumer, metadata, producer

from tests.support.kills import last_words, renew_clients
from tests.support.meddling import BusyCluster, Cutter, Gate
from tests.support.proxy import Connection
from tests.support.site import PATIENCE_S, eventually
from tests.support.workload import CONFIG, Workload

CUT_REQUESTS = (
    metadata.MetadataRequest,
    metadata.FindCoordinatorRequest,
    consumer.FetchRequest,
    consumer.ListOffsetsRequest,
    consumer.HeartbeatRequest,
    consumer.OffsetCommitRequest,
    consumer.OffsetFetchRequest,
    producer.ProduceRequest,
    producer.AddPartitionsToTxnRequest,
    producer.AddOffsetsToTxnRequest,
    producer.TxnOffsetCommitRequest,
    producer.EndTxnRequest,
)


def test_outages_are_waited_out_until_sigterm_or_the_limit(broker, proxy, own_site):
    gate = proxy.meddle = Gate()

    def stop_broker():
        gate.is_open = False
        eventually(lambda: not gate.inside)
        broker.stop()

    def start_broker():
        broker.start()
        gate.is_open = True
        renew_clients(own_site)

    workload = Workload(own_site)
    workload.send()
    stop_broker()
    daemons = [
        own_site.instance(client, CONFIG, GAMPO_KAFKA__CLIENT=client).start()
        for client in ("kafka-python", "confluent-kafka")
    ]
    for daemon in daemons:
        daemon.wait_for(lambda d=daemon: "cannot connect to Kafka" in d.get("/readyz")[1], "the reason")
        assert daemon.get("/healthz")[0] == 200
    start_broker()
    workload.settle(*daemons)

    workload.send(messages=2000, feedback=500)
    stop_broker()
    for daemon in daemons:
        daemon.wait_for(lambda d=daemon: d.get("/readyz")[0] == 503, "it to notice", PATIENCE_S)
    start_broker()
    workload.send()
    workload.check(*daemons)

    impatient = own_site.instance("impatient", CONFIG, GAMPO_KAFKA__OUTAGE_LIMIT_S="1").run()
    workload.send(messages=2000, feedback=500)
    stop_broker()
    for daemon in daemons:
        daemon.process.terminate()
    assert [daemon.process.wait(30) for daemon in daemons] == [0, 0]
    assert "kafka.outage_limit_s" in last_words(impatient)


def test_connections_cut_at_every_kind_of_request_lose_and_repeat_nothing(proxy, own_site):
    workload, daemon = Workload(own_site), own_site.instance(config=CONFIG).run()
    cutter = proxy.meddle = Cutter([request.API_KEY for request in CUT_REQUESTS], seed=1)
    while cutter.left:
        workload.send()
        workload.settle(daemon)
    proxy.meddle = Connection.forward
    workload.check(daemon)


def test_long_polls_slow_joins_busy_coordinators_and_moving_leaders_are_taken_in_stride(proxy, own_site):
    cluster = proxy.meddle = BusyCluster(join_delay_s=0.6)
    workload, daemon = Workload(own_site), own_site.instance(config=CONFIG).run()
    workload.send()
    workload.settle(daemon)
    cluster.move_leaders()
    workload.send()
    eventually(lambda: cluster.refused[errors.NotCoordinatorError])
    workload.check(daemon)
    assert cluster.refused[errors.ConcurrentTransactionsError]
    assert cluster.refused[errors.NotLeaderForPartitionError]
