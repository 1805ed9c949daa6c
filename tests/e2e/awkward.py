"""Ordinary text that some format could take for something else."""

import os

WORDS = [
    b"<b>bold<b> & <img src=x onerror=alert(1)>",
    b"<!--<script>]]>&amp;",
    b'say "so", it\'s \\ `code` ``` {{data}}',
    b"two\nPASS: lines\r\t.",
    b"\x1b[31mred\x1b]0;title\x07\xc2\x9b2J\x7f",
    b"=SUM(A1)",
    b"caf\xe9 \xed\xa0\x80 \xef\xbf\xbf",
    b"*a* _b_ ~~c~~ a|b a\\|b [d](e) $f$ :smile: logo@2x.png www.example.com #1",
    "naïve 写真 🙂".encode(),
]


def as_json(word):
    """A report's JSON spells the bytes that are not UTF-8."""
    return word.decode(errors="backslashreplace")


def as_shown(word, keep=""):
    """Formats for people also spell each byte of a control character."""
    is_control = lambda c: c < " " or "\x7f" <= c <= "\x9f" or c in "\ufffe\uffff"  # noqa: E731
    spelled = lambda c: "".join(f"\\x{byte:02x}" for byte in c.encode())  # noqa: E731
    return "".join(spelled(c) if is_control(c) and c not in keep else c for c in as_json(word))


def failing_run(triroute, *arguments):
    """Each word is a job's id, a file's name and what a command says as it fails; the manifest's name holds one too."""
    (triroute.folder / "in").mkdir(exist_ok=True)
    for word in WORDS:
        (triroute.folder / "in" / os.fsdecode(word)).write_bytes(b"said </script></pre> " + word)
    fails = {"id": "fails", "kind": "command", "inputs": "in", "argv": ["sh", "-c", 'cat "$0" >&2; exit 1', "{input}"]}
    jobs = [{"id": job, "kind": "command", "argv": ["true"]} for job in job_ids()]
    power = {"cpu": {"idle": "1 W", "active": "9 W"}}
    return triroute.run({"name": NAME.decode(), "power": power, "jobs": [fails, *jobs]}, *arguments).expect(4)


def job_ids():
    """A manifest is UTF-8, and an id cannot hold `=`."""
    return [word.decode(errors="ignore").replace("=", "").replace("{{data}}", "{data}") for word in WORDS]


NAME = b'<i>"a"\n|`*b*\x1b[1m'
