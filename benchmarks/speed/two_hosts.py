"""A suite on two hosts, of which one is cut off midway, against the same suite on one worker.

    sudo python benchmarks/speed/two_hosts.py [EVALUATIONS]

It needs root, and Debian's openssh-server and iproute2. The hosts are network namespaces that reach only each
other. The second has its own sshd, with keys made for the occasion, and cannot see the first one's folder.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from commands import ISOLATE, LAB, QUIET, outcomes

PROBLEM = """
bench = "bench.cir"
ports = ["vcc", "out", "0"]
devices = ["BC846B", "BC856B"]
[[goal]]
analysis = "dc Vc 4 6 0.1"
measure = "v(out)"
target = 1.5
tolerance = 0.02
"""
FILES = {
    "work/bench.cir": "A supply and a load\nVc in 0 5\nRc in vcc 1k\nRL out 0 10k\n",
    "work/reference.toml": PROBLEM,
    "work/suite.toml": 'problems = "reference.toml"\nsearches = "paper"\nseeds = 16\n',
    "hosts": "127.0.0.1 localhost\n10.77.0.1 host-a\n10.77.0.2 host-b\n",
    "hostfile": "host-a 2\nhost-b 2\n",
    "ssh": '#!/bin/sh\nexec ssh -F /dev/null -oIdentitiesOnly=yes -i "$(dirname "$0")/user_key" "$@"\n',
}
SET_UP = """
set -e
chmod +x ssh
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
hostname host-a
mount --bind hosts /etc/hosts
mount -t tmpfs none /run
mkdir /run/sshd
ip netns add b
ip link add to-b type veth peer name to-a netns b
ip addr add 10.77.0.1/24 dev to-b
ip link set to-b up
ip -n b addr add 10.77.0.2/24 dev to-a
ip -n b link set to-a up
ip -n b link set lo up
ip netns exec b unshare --uts sh -ec '
    hostname host-b
    mount -t tmpfs none work
    /usr/sbin/sshd -f /dev/null -h "$PWD/host_key" -o ListenAddress=10.77.0.2 -o StrictModes=no \
        -o PasswordAuthentication=no -o AuthorizedKeysFile="$PWD/user_key.pub"'
"""


def second_hosts_seconds() -> float:
    """The processor time that its processes have used."""
    pids = subprocess.check_output(["ip", "netns", "pids", "b"], text=True).split()
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def demonstrate(home: Path, evaluations: str) -> bool:
    suite = [LAB, "suite", "suite.toml", "--evaluations", evaluations, "--no-report", "--out"]
    work = home / "work"
    work.mkdir()
    for name, text in FILES.items():
        (home / name).write_text(text)
    subprocess.run([*suite, "alone", "--workers", "1"], cwd=work, check=True, **QUIET)
    subprocess.run(["sh", "-c", SET_UP], cwd=home, check=True)

    start = time.perf_counter()
    hosts = ["--hostfile", str(home / "hostfile"), "--ssh-executable", str(home / "ssh")]
    launch = subprocess.Popen([sys.executable, "-m", "scoop", *hosts, *suite, "cluster"], cwd=work, **QUIET)
    while (done := len(list(work.glob("cluster/*/result.json")))) < 8:
        if launch.poll() is not None:
            raise RuntimeError("SCOOP ended early")
        time.sleep(0.1)
    subprocess.run(["ip", "-n", "b", "link", "set", "to-a", "down"], check=True)
    print(
        f"host-b was cut off at {time.perf_counter() - start:.0f} s, with {done} of 16 runs finished, "
        f"having computed for {second_hosts_seconds():.0f} s"
    )
    launch.wait()
    same = outcomes(work / "cluster") == outcomes(work / "alone")
    done = len(list(work.glob("cluster/*/result.json")))
    verdict = "all equal to one worker's" if same else "NOT EQUAL to one worker's"
    print(f"The suite ended at {time.perf_counter() - start:.0f} s with {done} results, {verdict}")
    return same


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"] and os.getppid() == 1:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(not demonstrate(Path(scratch), sys.argv[2]))
    if os.geteuid() or not shutil.which("/usr/sbin/sshd"):
        sys.exit("This needs root, and Debian's openssh-server.")
    sys.exit(subprocess.call([*ISOLATE, sys.executable, __file__, "--inside", *(sys.argv[1:] or ["20000"])]))
