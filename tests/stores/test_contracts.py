"""Each pair of stores keeps the same promises."""

import json
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest
import redis

from mailchute.envelope import Envelope
from mailchute.errors import BadInput, Unavailable
from mailchute.stores.jobs import Message, Queue, mail_job
from mailchute.stores.raw import Copy, first_line

KEY = f"raw/2024-01-15/{'a' * 32}-{'b' * 16}.eml"


@pytest.mark.parametrize("size", [0, 10, 9_000_000])
def test_an_object_is_written_once(each_way, size):
    objects = each_way.stores.documents
    assert objects.get("a/b") is None
    assert objects.put("a/b", b"head", b"x" * size)
    assert not objects.put("a/b", b"y" * size)
    assert objects.get("a/b") == b"head" + b"x" * size
    objects.delete("a/b")
    objects.delete("a/b")
    assert objects.get("a/b") is None


def test_objects_are_listed_in_the_order_of_their_keys(each_way):
    objects, keys = each_way.stores.documents, ["d/a-1", "d/a/1", "d/a/2", "d/a0", "d/b/1", "e/1"]
    for key in reversed(keys):
        objects.put(key, b"12345")

    def listed(*arguments):
        return [item.key for item in objects.list(*arguments)]

    assert listed("d/") == keys[:5]
    assert listed("d/a") == keys[:4]
    assert listed("d/", "d/a/1") == keys[2:5]
    assert listed("nothing/") == []
    assert {item.size for item in objects.list("d/")} == {5}


def test_a_listing_goes_past_one_page(on_services):
    objects, keys = on_services.stores.documents, [f"many/{number:04}" for number in range(1005)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: objects.put(key, b""), keys))
    assert [item.key for item in objects.list("many/")] == keys


def test_a_missing_bucket_is_an_outage_and_not_a_missing_object(on_services):
    on_services.configure(s3_document_bucket="never-made")
    for call in (
        lambda objects: objects.get("a"),
        lambda objects: objects.put("a", b""),
        lambda objects: objects.check(),
    ):
        with pytest.raises(Unavailable, match="never-made"):
            call(on_services.stores.documents)


def test_a_copy_comes_back_byte_for_byte_with_its_envelope(each_way):
    envelope = Envelope("bü\r\ncher@vendor.example", "a@b.example", "2001:db8::1", "helo", "QUEUE1")
    copy = Copy(KEY, "a" * 32, envelope, b"\r\n" + bytes(range(256)))
    each_way.stores.raw.put(copy)
    assert each_way.stores.raw.get(KEY) == copy
    assert [item.key for item in each_way.stores.raw.copies()] == [KEY]


def test_the_stored_form_of_a_copy_stays_readable(embedded):
    envelope = {"sender": "s@a.example", "recipient": "r@b.example", "client_address": "192.0.2.1", "client_helo": "h"}
    envelope |= {"queue_id": "Q", "vouched": False, "size": 7, "received_at": "2024-01-15T10:30:00+00:00"}
    embedded.stores.raw.objects.put(KEY, b"X-Mailchute-Envelope: %b\r\nFrom: x" % json.dumps(envelope).encode())
    copy = embedded.stores.raw.get(KEY)
    assert (copy.content, copy.envelope.queue_id, copy.envelope.received_at.hour) == (b"From: x", "Q", 10)


@pytest.mark.parametrize("kept", [slice(0), slice(-1), slice(-7, None)], ids=["empty", "cut short", "no envelope"])
def test_a_damaged_copy_is_named(embedded, kept):
    copy = Copy(KEY, "a" * 32, Envelope("s@a.example", "r@b.example"), b"From: x")
    embedded.stores.raw.objects.put(KEY, (first_line(copy) + copy.content)[kept])
    with pytest.raises(BadInput, match=KEY):
        embedded.stores.raw.get(KEY)


def test_jobs_wait_in_their_queues_and_other_events_in_none(each_way):
    jobs = each_way.stores.jobs
    jobs.publish([mail_job("k1"), mail_job("k2"), Message("1", "document.created", {}), Message("2", "mail.held", {})])
    assert (jobs.waiting(Queue.MAIL), jobs.waiting(Queue.CONVERSION)) == (2, 1)


def test_a_consumer_gets_the_job_as_json(on_services):
    deliveries = SimpleQueue()
    on_services.stores.jobs.publish([mail_job(KEY)])
    subscription = on_services.stores.broker.subscribe(Queue.MAIL, 1, deliveries.put)
    assert json.loads(deliveries.get(timeout=10).body) == {"key": KEY}
    subscription.close()


def test_redis_holds_the_origin_for_a_day(on_services, redis_url):
    seen, client = on_services.stores.seen, redis.Redis.from_url(redis_url)
    assert seen.origin_of("abc") is None
    seen.remember("abc", "")
    assert seen.origin_of("abc") == ""
    assert 86_000 < client.ttl("email:dedupe:abc") <= 86_400
    seen.forget("abc")
    assert seen.origin_of("abc") is None
