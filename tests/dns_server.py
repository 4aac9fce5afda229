"""A DNS server on loopback, over UDP and TCP, that answers as a recursive resolver would.

with DnsServer() as dns:
    dns.set("vendor.example", "TXT", "v=spf1 ip4:192.0.2.1 -all")
    settings = Settings(dns_servers=dns.address)
    dns.fail("silent")
"""

import socketserver
import threading
import time

import dns.message
import dns.name
import dns.query
import dns.rcode
import dns.rdata
import dns.rdatatype
import dns.rrset
from dns.rdtypes.ANY.TXT import TXT


class DnsServer:
    def __init__(self):
        self.queries = []  # (name, type, "udp" or "tcp")
        self.denial_ttl = 60  # None leaves the SOA out
        self.delay_seconds = 0
        self._records = {}
        self._failures = {}
        self._servers = _bind_one_port()
        self.port = self._servers[0].server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        for server in self._servers:
            server.respond = self._respond
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def set(self, name, record_type, *values, ttl=60):
        """Replaces the records of that name and type. No values removes them."""
        owner = dns.name.from_text(name)
        self._records.pop((owner, record_type), None)
        if values:
            records = [_record(record_type, value) for value in values]
            self._records[owner, record_type] = dns.rrset.from_rdata_list(owner, ttl, records)

    def fail(self, how, below="."):
        """Goes "silent", or answers "servfail" or "refused", for a domain and all below it."""
        self._failures[dns.name.from_text(below)] = how

    def recover(self):
        self._failures = {}

    def count(self, name=None):
        return sum(name in (None, asked) for asked, _, _ in self.queries)

    def _respond(self, query, transport):
        name, record_type = query.question[0].name, dns.rdatatype.to_text(query.question[0].rdtype)
        self.queries.append((name.to_text(omit_final_dot=True), record_type, transport))
        time.sleep(self.delay_seconds)
        failure = next((how for below, how in list(self._failures.items()) if name.is_subdomain(below)), None)
        if failure == "silent":
            return None
        response = dns.message.make_response(query, recursion_available=True)
        if failure:
            response.set_rcode(dns.rcode.from_text(failure))
        else:
            self._answer(response, name, record_type)
        return response.to_wire(max_size=65535 if transport == "tcp" else query.payload or 512, prefer_truncation=True)

    def _answer(self, response, name, record_type):
        while alias := self._records.get((name, "CNAME")):
            if alias in response.answer:
                return response.set_rcode(dns.rcode.SERVFAIL)
            response.answer.append(alias)
            name = alias[0].target
        if records := self._records.get((name, record_type)):
            return response.answer.append(records)
        if not any(owner.is_subdomain(name) for owner, _ in list(self._records)):
            response.set_rcode(dns.rcode.NXDOMAIN)
        if self.denial_ttl is not None:
            soa = f"ns.example. hostmaster.example. 1 60 60 60 {self.denial_ttl}"
            response.authority.append(dns.rrset.from_text(".", self.denial_ttl, "IN", "SOA", soa))
        return None


def _record(record_type, value):
    if record_type != "TXT":
        return dns.rdata.from_text("IN", record_type, value, origin=dns.name.root, relativize=False)
    text = value if isinstance(value, bytes) else value.encode()
    return TXT("IN", "TXT", [text[start : start + 255] for start in range(0, len(text) or 1, 255)])


class _Udp(socketserver.BaseRequestHandler):
    def handle(self):
        packet, socket = self.request
        if response := self.server.respond(dns.message.from_wire(packet), "udp"):
            socket.sendto(response, self.client_address)


class _Tcp(socketserver.BaseRequestHandler):
    def handle(self):
        query, _ = dns.query.receive_tcp(self.request)
        if response := self.server.respond(query, "tcp"):
            dns.query.send_tcp(self.request, response)


def _bind_one_port():
    while True:
        tcp = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tcp)
        try:
            udp = socketserver.ThreadingUDPServer(tcp.server_address, _Udp)
        except OSError:  # the port was free for TCP only
            tcp.server_close()
            continue
        tcp.daemon_threads = udp.daemon_threads = True
        return udp, tcp
