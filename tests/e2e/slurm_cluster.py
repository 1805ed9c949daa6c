"""The real Slurm, as a cluster of one node that lives in a temporary folder and listens on 127.0.0.1."""

import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "scontrol", "sinfo")
MISSING = [name for name in PROGRAMS if not shutil.which(name, path=SEARCH_PATH)]
ARRAY_SIZE = 4

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MaxArraySize={array_size}
ReturnToService=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=node Default=YES State=UP
"""


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Cluster:
    def __init__(self, home):
        self.home = home
        # Nothing of another cluster may show through, and without SLURM_CONF the clients would look for one in DNS.
        inherited = {key: value for key, value in os.environ.items() if not is_slurm_variable(key)}
        self.env = {**inherited, "PATH": SEARCH_PATH, "SLURM_CONF": str(home / "slurm.conf")}

    def __call__(self, *argv):
        return subprocess.run(argv, env=self.env, capture_output=True, text=True, check=False, timeout=60).stdout

    def queue(self):
        """The state of each task that has not ended, by its id."""
        return dict(line.split() for line in self("squeue", "--noheader", "--array", "--format=%i %T").splitlines())

    def drain(self):
        for task in self.queue():
            self("scancel", task)
        wait_until(lambda: not self.queue(), "the queue to empty")

    @contextlib.contextmanager
    def daemon(self, *argv):
        with (self.home / f"{argv[0]}.out").open("w") as log:
            process = subprocess.Popen(argv, env=self.env, cwd=self.home, stdout=log, stderr=log)
        try:
            yield
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def is_slurm_variable(name):
    return name.startswith(("SLURM_", "SBATCH_", "SQUEUE_", "SCANCEL_"))


@contextlib.contextmanager
def running_cluster():
    with contextlib.ExitStack() as stack:
        # Not pytest's folder, whose path may be too long for a socket.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        for name in ("state", "spool"):
            (home / name).mkdir()
        (home / "munge.key").write_bytes(os.urandom(128))
        (home / "munge.key").chmod(0o600)
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        host, user = socket.gethostname().split(".")[0], pwd.getpwuid(os.getuid()).pw_name
        settings = SETTINGS.format(home=home, host=host, user=user, ports=free_ports(2), array_size=ARRAY_SIZE)
        (home / "slurm.conf").write_text(settings)
        home.chmod(0o755)

        cluster = Cluster(home)
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        stack.enter_context(cluster.daemon("munged", "--foreground", f"--socket={home}/munge.socket", *files))
        try:
            wait_until((home / "munge.socket").exists, "munged", 10)
            stack.enter_context(cluster.daemon("slurmctld", "-D"))
            stack.enter_context(cluster.daemon("slurmd", "-D", "-N", "node"))
            wait_until(lambda: cluster("sinfo", "--noheader", "--format=%T").strip() == "idle", "the node", 30)
        except AssertionError as failure:
            raise AssertionError("\n".join(log.read_text() for log in home.glob("*.out"))) from failure
        stack.callback(cluster.drain)
        yield cluster
