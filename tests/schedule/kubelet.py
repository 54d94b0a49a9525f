"""Stands in for the kubelets of a test cluster: runs each pod that the real scheduler binds, and reports as a kubelet does.

A pod is a process in a mount namespace where the scratch folder holds only the pod's volumes. Its image is this
machine, and any other than `builder` cannot be pulled. Usage: kubelet.py SERVER CA_FILE TOKEN SCRATCH
"""

import json
import os
import shlex
import signal
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request

SERVER, CA, TOKEN, SCRATCH = sys.argv[1:]
TLS = ssl.create_default_context(cafile=CA)
ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount"


def api(method, path, body=None):
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": kind}
    request = urllib.request.Request(f"{SERVER}/api/v1/{path}", body and json.dumps(body).encode(), headers, method=method)
    try:
        return json.load(urllib.request.urlopen(request, context=TLS))
    except urllib.error.HTTPError as error:
        if error.code != 404:
            raise


def number(quantity):
    digits = quantity.rstrip("KMGi")
    return int(digits) * 1024 ** ["", "Ki", "Mi", "Gi"].index(quantity[len(digits) :])


class Pod:
    def __init__(self, pod):
        self.spec, self.container = pod["spec"], pod["spec"]["containers"][0]
        self.namespace = f"namespaces/{pod['metadata']['namespace']}"
        self.path = f"{self.namespace}/pods/{pod['metadata']['name']}"
        self.process, self.reason, self.began = None, None, time.time()
        if self.container["image"] != "builder":
            self.report("Pending", {"waiting": {"reason": "ErrImagePull", "message": "not found"}})
            return
        self.log = tempfile.TemporaryFile("w+")
        host, port = SERVER.removeprefix("https://").split(":")
        env = {"PATH": "/usr/sbin:/usr/bin:/bin", "KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}
        env |= {entry["name"]: entry.get("value", self.spec["nodeName"]) for entry in self.container["env"]}
        command = ["unshare", "--mount", "sh", "-ec", "\n".join(shlex.join(line) for line in self.script())]
        self.process = subprocess.Popen(command, env=env, cwd="/", stdout=self.log, stderr=self.log, start_new_session=True)
        self.report("Running", {"running": {}})

    def script(self):
        yield ["mount", "-t", "tmpfs", "pod", "/run"]
        yield ["mkdir", "-p", ACCOUNT, "/run/host"]
        yield ["mount", "--rbind", SCRATCH, "/run/host"]
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        if any("projected" in volume for volume in volumes.values()):
            token = api("POST", f"{self.namespace}/serviceaccounts/{self.spec['serviceAccountName']}/token", {"spec": {}})
            yield ["cp", CA, f"{ACCOUNT}/ca.crt"]
            yield ["sh", "-c", f'printf %s "$0" >{ACCOUNT}/token', token["status"]["token"]]
        yield ["mount", "-t", "tmpfs", "pod", SCRATCH]
        for mount in self.container["volumeMounts"]:
            volume = volumes[mount["name"]]
            if "persistentVolumeClaim" in volume:
                claim = api("GET", f"{self.namespace}/persistentvolumeclaims/{volume['persistentVolumeClaim']['claimName']}")
                volume = api("GET", f"persistentvolumes/{claim['spec']['volumeName']}")["spec"]
            if "hostPath" in volume:
                yield ["mkdir", "-p", mount["mountPath"]]
                yield ["mount", "--bind", volume["hostPath"]["path"].replace(SCRATCH, "/run/host"), mount["mountPath"]]
        user = self.spec["securityContext"]
        groups = ",".join(str(group) for group in [user["runAsGroup"], *user.get("supplementalGroups", [])])
        identity = [f"--reuid={user['runAsUser']}", f"--regid={user['runAsGroup']}", f"--groups={groups}"]
        yield ["exec", "setpriv", *identity, *(word.replace("$$", "$") for word in self.container["command"])]

    def report(self, phase, state, reason=None):
        status = {"name": self.container["name"], "state": state, "image": self.container["image"], "imageID": ""}
        api("PATCH", f"{self.path}/status", {"status": {"phase": phase, "reason": reason, "containerStatuses": [status]}})

    def family(self):
        """The id and the memory of each of its processes."""
        listing = subprocess.check_output(["ps", "-eo", "pid=,ppid=,rss=", "--sort=start_time"], text=True)
        found = {}
        for pid, parent, size in (map(int, line.split()) for line in listing.splitlines()):
            if pid == self.process.pid or parent in found:
                found[pid] = size * 1024
        return found

    def kill(self, reason):
        self.reason = reason
        for pid in self.family():
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass

    def attend(self, is_deleted):
        if self.process and self.process.poll() is None:
            limit = self.container["resources"].get("limits", {}).get("memory")
            if is_deleted:
                self.process.terminate()
            elif time.time() - self.began > self.spec.get("activeDeadlineSeconds", 1e9):
                self.kill("DeadlineExceeded")
            elif limit and sum(self.family().values()) > number(limit):
                self.kill("OOMKilled")
            return
        if self.process:
            code, self.process = self.process.returncode, None
            self.log.seek(0)
            end = {"exitCode": code if code >= 0 else 128 - code, "message": code and self.log.read()[-2000:] or None}
            end["reason"] = "OOMKilled" if self.reason == "OOMKilled" else "Error" if code else "Completed"
            self.report("Failed" if code else "Succeeded", {"terminated": end}, self.reason if self.reason != "OOMKilled" else None)
        if is_deleted:
            api("DELETE", self.path, {"gracePeriodSeconds": 0})


known = {}
while True:
    for pod in api("GET", "pods")["items"]:
        about = pod["metadata"]
        if pod["spec"].get("nodeName"):
            if about["uid"] not in known:
                known[about["uid"]] = Pod(pod)
            known[about["uid"]].attend("deletionTimestamp" in about)
    time.sleep(0.5)
