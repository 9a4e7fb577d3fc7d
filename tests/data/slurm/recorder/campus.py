#!/usr/bin/env python3
"""Record real Slurm controllers running one generated workload under several configurations, side by side.

Needs Debian's slurmctld, slurmd, slurmdbd, munge and mariadb-server, and root. Run it with a host name and a network of
its own, which has nothing but loopback:

    unshare -n -u ./campus.py OUT SECONDS NAME:SEED:CHANGE[+CHANGE]...     (changes: base preempt limits drain)
"""

import os
import pwd
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

ACCOUNTS = {"physics": (50, "u01 u02 u03 u04"), "chem": (30, "u05 u06 u07"), "bio": (20, "u08 u09 u10")}
USERS = {user: account for account, (_, users) in ACCOUNTS.items() for user in users.split()}
NODES = [f"c{i:02}" for i in range(1, 17)] + [f"b{i}" for i in range(1, 7)] + [f"g{i}" for i in range(1, 5)]
FIELDS = (
    "JobID,JobIDRaw,JobName,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,NNodes,NCPUS,"
    "ReqCPUS,ReqNodes,ReqMem,ReqTRES,AllocTRES,State,ExitCode,Priority,NodeList,Flags,SubmitLine"
)
QUEUE = "%i|%u|%a|%P|%q|%T|%r|%V|%S|%l|%D|%C|%m|%b|%Q|%N|%E"
HOME = Path(tempfile.mkdtemp(prefix="slurm-"))
MUNGE = HOME / "munge.socket"
started = []


def workload(seed, seconds):
    """(time, user, sbatch options, run time), at about 95% of the CPU nodes' cores."""
    rng, now, jobs = random.Random(seed), 0.0, []
    while (now := now + rng.expovariate(1 / 3.9)) < seconds:
        user = rng.choices(list(USERS), [9, 2, 1, 3, 6, 1, 2, 4, 1, 1])[0]
        run = int(min(540, max(15, rng.lognormvariate(4.6, 0.7))))
        kind = rng.choices(
            ["small", "either", "array", "wide", "exclusive", "memory", "gpu"], [42, 8, 5, 9, 4, 10, 22]
        )[0]
        options = {
            "small": f"-p cpu -c {rng.choice([1, 1, 2, 4, 4, 8])} --mem-per-cpu={rng.choice([1000, 2000, 3000])}",
            "either": f"-p cpu,bigmem -c {rng.choice([4, 8])}",
            "array": f"-p cpu -c 2 --array=1-{rng.choice([8, 16, 30])}{rng.choice(['', '', '%5'])}",
            "wide": f"-p cpu -N {rng.choice([2, 2, 4, 4, 6])} --ntasks-per-node=8",
            "exclusive": "-p cpu -N 1 --exclusive",
            "memory": f"-p bigmem -c {rng.choice([4, 8, 16])} --mem={rng.choice([20, 30, 60])}G",
            "gpu": f"-p gpu -c {rng.choice([2, 4])} --gres=gpu:{rng.choice([1, 1, 2, 4, 4])}",
        }[kind]
        qos = rng.choices(["normal", "high", "scavenger"], [70, 8, 22])[0]
        jobs.append((now, user, f"{options} -q {qos} -t {min(10, int(run * rng.uniform(1.1, 3.5) / 60) + 1)}", run))
    return jobs


def conf(name, port, changes, home):
    def nodes(names, first, last, hardware):
        return f"NodeName={names} NodeHostname=head NodeAddr=127.0.0.1 Port=[{port + first}-{port + last}] {hardware}"

    return "\n".join(
        [
            f"ClusterName={name}",
            "SlurmctldHost=head(127.0.0.1)",
            f"SlurmctldPort={port}",
            "SlurmUser=root",
            f"AuthInfo=socket={MUNGE}",
            f"StateSaveLocation={home}/state",
            f"SlurmdSpoolDir={home}/spool/%n",
            f"SlurmctldPidFile={home}/slurmctld.pid",
            f"SlurmdPidFile={home}/slurmd-%n.pid",
            f"SlurmctldLogFile={home}/slurmctld.log",
            f"SlurmdLogFile={home}/slurmd-%n.log",
            "SlurmdParameters=config_overrides",
            "ProctrackType=proctrack/linuxproc",
            "TaskPlugin=task/none",
            "MpiDefault=none",
            "MailProg=/bin/true",
            "ReturnToService=2",
            "GresTypes=gpu",
            "AccountingStorageType=accounting_storage/slurmdbd",
            "AccountingStorageHost=127.0.0.1",
            "AccountingStoragePort=16819",
            f"AccountingStoragePass={MUNGE}",
            "AccountingStorageTRES=gres/gpu",
            "AccountingStorageEnforce=associations,limits,qos",
            "SchedulerType=sched/backfill",
            "SchedulerParameters=bf_interval=10,bf_resolution=10,bf_window=120",
            "SelectType=select/cons_tres",
            "SelectTypeParameters=CR_Core_Memory",
            "DefMemPerCPU=2000",
            "PriorityType=priority/multifactor",
            "PriorityWeightAge=2000",
            "PriorityWeightJobSize=1000",
            "PriorityWeightQOS=2000",
            "PriorityWeightFairshare=2000",
            "PriorityMaxAge=15",
            "PriorityDecayHalfLife=15",
            "PriorityCalcPeriod=1",
            *(["PreemptType=preempt/qos", "PreemptMode=REQUEUE"] if "preempt" in changes else []),
            nodes("c[01-16]", 1, 16, "Sockets=1 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=24000 Weight=1"),
            nodes("b[1-6]", 17, 22, "Sockets=1 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=64000 Weight=10"),
            nodes(
                "g[1-4]", 23, 26, "Sockets=1 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=64000 Gres=gpu:4 Weight=20"
            ),
            "PartitionName=cpu Nodes=c[01-16],b[1-6] Default=YES MaxTime=10 State=UP",
            'PartitionName=bigmem Nodes=b[1-6] MaxTime=10 State=UP TRESBillingWeights="CPU=1.0,Mem=0.25G"',
            'PartitionName=gpu Nodes=g[1-4] MaxTime=10 State=UP TRESBillingWeights="CPU=1.0,GRES/gpu=8.0"',
            "",
        ]
    )


def call(*words, **how):
    return subprocess.run([*map(str, words)], capture_output=True, text=True, **how)


def daemon(*words, env=None):
    started.append(subprocess.Popen([*map(str, words)], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


class Site:
    def __init__(self, index, spec, out):
        self.name, seed, changes = spec.split(":")
        self.seed, self.changes = int(seed), changes.split("+")
        self.cluster, self.out = f"site{index}", out / self.name
        self.home, self.nodes = HOME / self.cluster, NODES
        self.env = os.environ | {"SLURM_CONF": str(self.home / "slurm.conf"), "TZ": "UTC"}
        for folder in [self.out / "queue", self.home / "state", *(self.home / "spool" / node for node in NODES)]:
            folder.mkdir(parents=True)
        (self.home / "slurm.conf").write_text(conf(self.cluster, 17000 + 100 * index, self.changes, self.home))
        (self.home / "gres.conf").write_text(f"NodeName=g[1-4] Name=gpu File={HOME}/gpu[0-3]\n")

    def slurm(self, line, **how):
        done = call(*line.split(), env=self.env, **how)
        if done.returncode:
            print(self.name, line, done.stderr.strip() or done.stdout.strip(), flush=True)
        return done.stdout

    def qos(self, name):
        """QOS belong to the whole database, so each site has its own, renamed on export."""
        return f"{self.cluster}{name}"

    def start(self):
        self.slurm(f"sacctmgr -i add cluster {self.cluster}")
        self.slurm(f"sacctmgr -i add qos {self.qos('scavenger')} Priority=0 UsageFactor=0.25")
        victims = f"Preempt={self.qos('scavenger')}" if "preempt" in self.changes else ""
        self.slurm(f"sacctmgr -i add qos {self.qos('normal')} Priority=50 {victims}")
        self.slurm(f"sacctmgr -i add qos {self.qos('high')} Priority=100 {victims}")
        allowed = ",".join(map(self.qos, ["normal", "high", "scavenger"]))
        for account, (share, users) in ACCOUNTS.items():
            self.slurm(f"sacctmgr -i add account {account} Cluster={self.cluster} Fairshare={share}")
            self.slurm(
                f"sacctmgr -i add user {users.replace(' ', ',')} Cluster={self.cluster} Account={account} "
                f"QOS={allowed} DefaultQOS={self.qos('normal')}"
            )
        daemon("slurmctld", "-D", env=self.env)
        for node in self.nodes:
            daemon("slurmd", "-D", "-N", node, env=self.env)

    def submit(self, user, options, run, program="sleep"):
        words = options.replace("-q ", f"-q {self.cluster}").split()
        done = call(
            "sbatch",
            "-A",
            USERS[user],
            *words,
            "-J",
            "job",
            "-o",
            "/dev/null",
            "--wrap",
            f"{program} {run}",
            env=self.env,
            user=user,
            group=user,
            cwd="/",
        )
        if done.returncode:
            print(self.name, options, done.stderr.strip(), flush=True)
        return not done.returncode

    def save(self, name, text):
        for qos in ("normal", "high", "scavenger"):
            text = text.replace(self.qos(qos), qos)
        (self.out / name).write_text(text.replace(str(self.home), "/var/spool/slurm").replace(str(HOME), "/run"))

    def snapshot(self):
        now = int(time.time())
        self.save(f"queue/{now}.squeue.psv", self.slurm(f"squeue -r -o {QUEUE}"))
        self.save(f"queue/{now}.scontrol.txt", self.slurm("scontrol -o show job"))
        self.save(f"queue/{now}.sshare.psv", self.slurm("sshare -a -l -P"))
        self.save(f"queue/{now}.sprio.psv", self.slurm("sprio -o %i|%r|%Y|%A|%F|%J|%Q"))

    def play(self, zero, seconds):
        if "limits" in self.changes:  # the database knows of GPUs only once a controller has registered
            self.slurm(f"sacctmgr -i modify qos {self.qos('normal')} set MaxTRESPU=cpu=48,gres/gpu=4 MaxJobsPU=12")
        steps = [(at, self.submit, job) for at, *job in workload(self.seed, seconds)]
        steps += [(at, self.snapshot, ()) for at in range(600, seconds + 1, 300)]
        if "drain" in self.changes:
            steps += [
                (0.3 * seconds, self.slurm, ["scontrol update NodeName=c[09-16] State=DRAIN Reason=repair"]),
                (0.6 * seconds, self.slurm, ["scontrol update NodeName=c[09-16] State=RESUME"]),
            ]
        for at, act, arguments in sorted(steps, key=lambda step: step[0]):
            time.sleep(max(0, zero + at - time.time()))
            act(*arguments)
        while self.slurm("squeue -h") and time.time() < zero + seconds + 1800:
            time.sleep(10)
        time.sleep(10)
        self.save("slurm.conf", (self.home / "slurm.conf").read_text())
        self.save("sacct.psv", self.slurm(f"sacct -a -X -D -P -M {self.cluster} -S 2000-01-01 -E now -o {FIELDS}"))
        self.save(
            "sacctmgr_assoc.psv",
            self.slurm(
                f"sacctmgr -P show assoc Cluster={self.cluster} format=Cluster,"
                "Account,User,Partition,ParentName,Share,GrpJobs,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpWall,MaxJobs"
            ),
        )
        self.save(
            "sacctmgr_qos.psv",
            self.slurm("sacctmgr -P show qos " + ",".join(map(self.qos, ["normal", "high", "scavenger"]))),
        )
        self.save("sacctmgr_event.psv", self.slurm(f"sacctmgr -P show event Cluster={self.cluster} Start=2000-01-01"))
        self.save("sinfo_nodes.psv", self.slurm("sinfo -N -o %N|%P|%c|%m|%G|%f|%w|%T"))
        self.save("scontrol_show_config.txt", self.slurm("scontrol show config"))
        self.save("scontrol_show_node.txt", self.slurm("scontrol show node"))
        self.save("scontrol_show_partition.txt", self.slurm("scontrol show partition"))


def start_services(env):
    call("ip", "link", "set", "lo", "up")
    call("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # with 127.0.0.1 alone, getaddrinfo refuses IPv4
    call("hostname", "head")
    HOME.chmod(0o755)
    for index in range(4):
        os.mknod(HOME / f"gpu{index}", 0o20666, os.makedev(1, 3))
    for user in set(USERS) - {entry.pw_name for entry in pwd.getpwall()}:
        call("useradd", "-M", "-U", user)
    (HOME / "munge.key").write_bytes(os.urandom(128))
    (HOME / "munge.key").chmod(0o600)
    daemon(
        "munged",
        "-F",
        "-f",
        f"--socket={MUNGE}",
        f"--key-file={HOME}/munge.key",
        f"--pid-file={HOME}/munge.pid",
        f"--seed-file={HOME}/munge.seed",
        "--num-threads=8",
    )
    database = ["--no-defaults", "--user=root", f"--datadir={HOME}/db"]
    call("mariadb-install-db", *database, "--auth-root-authentication-method=normal")
    daemon("mariadbd", *database, f"--socket={HOME}/db.socket", "--bind-address=127.0.0.1", "--port=13306")
    time.sleep(12)
    settings = Path(env["SLURM_CONF"]).with_name("slurmdbd.conf")
    settings.write_text(
        f"AuthInfo=socket={MUNGE}\nAuthType=auth/munge\nDbdHost=localhost\nDbdAddr=127.0.0.1\nDbdPort=16819\n"
        f"SlurmUser=root\nStorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStoragePort=13306\n"
        f"StorageUser=root\nPidFile={HOME}/slurmdbd.pid\nLogFile={HOME}/slurmdbd.log\n"
    )
    settings.chmod(0o600)
    daemon("slurmdbd", "-D", env=env)
    time.sleep(12)


def main(out, seconds, *specs):
    sites = [Site(index, spec, Path(out)) for index, spec in enumerate(specs)]
    try:
        start_services(sites[0].env)
        for site in sites:
            site.start()
        time.sleep(25)
        print(HOME, *(site.slurm("sinfo -h -o %D:%T").split() for site in sites), flush=True)
        players = [threading.Thread(target=site.play, args=(time.time(), int(seconds))) for site in sites]
        for player in players:
            player.start()
        for player in players:
            player.join()
    finally:
        for process in reversed(started):
            process.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
