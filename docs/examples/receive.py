# Needs Flask and cryptography. Run it with `python3 receive.py`, or with `gunicorn --threads 8 --keep-alive 10 receive:app`.
import base64, json, os, sqlite3, threading, time, urllib.request
from contextlib import closing

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from flask import Flask, abort, request

KEYS_URL, ACCOUNT_ID = os.environ["WEBHOOK_KEYS_URL"], os.environ["WEBHOOK_SCOPE_ID"].lower()
MAX_BODY_BYTES = 256 * 1024

app = Flask(__name__)
keys, keys_expire_at, next_fetch_at, keys_lock = {}, 0.0, 0.0, threading.Lock()


def execute(sql, *values):
    # A SQLite connection belongs to one thread, so each statement opens its own.
    with closing(sqlite3.connect(os.environ["INBOX_FILE"], isolation_level=None, timeout=10)) as inbox:
        inbox.execute(sql, values)


def fetch_keys():
    # Some CDNs refuse urllib's own User-Agent.
    asking = urllib.request.Request(KEYS_URL, headers={"User-Agent": "webhook-receiver"})
    with urllib.request.urlopen(asking, timeout=5) as response:
        return {key["kid"]: base64.urlsafe_b64decode(key["x"] + "=") for key in json.load(response)["keys"]}


def public_key(kid):
    global keys, keys_expire_at, next_fetch_at
    with keys_lock:
        if (kid not in keys or time.time() >= keys_expire_at) and time.time() >= next_fetch_at:
            try:
                keys, keys_expire_at = fetch_keys(), time.time() + 300
            except Exception:
                app.logger.exception("Could not fetch the keys")
            next_fetch_at = time.time() + 5  # Anyone can name an unknown key, so fetches are spaced out.
        if time.time() >= keys_expire_at:
            abort(503)
        return Ed25519PublicKey.from_public_bytes(keys.get(kid) or abort(400))


@app.post("/hooks")
def receive():
    body = request.stream.read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        abort(413)
    try:
        signature = base64.b64decode(request.headers.get("X-Webhook-Signature", ""))
        public_key(request.headers.get("X-Webhook-Key-Id")).verify(signature, body)
        # Parse only the fields before `data`, so that nothing in it can make you refuse a payment's event.
        event = json.loads(body.partition(b',"data":')[0] + b"}")
    except (InvalidSignature, ValueError):
        abort(400)
    if event["scope_id"] != ACCOUNT_ID:
        abort(400)
    if event["type"] != "webhook.test":
        # Your worker keeps amounts exact with json.loads(body, parse_float=decimal.Decimal).
        execute("insert into inbox values (?, ?) on conflict do nothing", event["id"], body.decode())
    return "", 204


execute("create table if not exists inbox (id text primary key, body text not null)")
if __name__ == "__main__":
    app.run("127.0.0.1", int(os.environ.get("PORT", 3000)))
