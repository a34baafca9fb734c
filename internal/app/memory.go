package app

import "runtime"

// heapFloor is counted as live by the collector but is never touched, and so is
// never resident. The service's own live heap is a few MiB, at which it would
// collect after every few deploys, for an eighth of its processor time.
const heapFloor = 2 << 20

// holdHeapFloor keeps the floor in place until the function that it returns is called.
func holdHeapFloor() (release func()) {
	floor := make([]byte, heapFloor)
	return func() { runtime.KeepAlive(floor) }
}
