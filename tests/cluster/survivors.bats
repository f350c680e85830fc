# cluster: --proctrack cgroup
# one release
# How long a run waits for the ranks that are left after a failure.
# shellcheck disable=SC2016,SC2154
load restarts

@test "a restart waits for a rank that uploads or sleeps, and not for one that only spins" {
    LOG=server start python3 -Su -c '
import socketserver
class Sink(socketserver.StreamRequestHandler):
    def handle(self):
        print("got", len(self.rfile.read()))
server = socketserver.ThreadingTCPServer(("", 8090), Sink)
print("ready")
server.serve_forever()'
    await grep -qs ready server
    plugstack grace=999
    PORT=8090 batch -N2 -n6 --idr-torch=restarts=1,report=records <<-EOF
		for way in main thread retry; do srun -N2 -n2 --overlap python3 -S $HERE/uploads.py \$way & done
		wait
	EOF
    assert_equal "$(grep ^saved <<<"$output" | sort | xargs)" "saved main saved retry saved thread"
    assert_equal "$(grep -c "^got $((40 * 65536))" server)" 2
    assert_equal "$(jq -r .next records | sort | xargs)" "null null null restart restart restart"
}
