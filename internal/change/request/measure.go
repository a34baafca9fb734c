package request

import (
	"bytes"
	"math"
	"strings"

	"github.com/clouddriver/clouddriver/internal/config"
)

// What Go spends on decoded JSON, in bytes, beside the text itself.
const (
	emptyMapCost = 48
	// A map has room for its first eight keys from the start.
	smallMapCost, smallMapKeys = 336, 8
	largeMapKeyCost            = 80
	listCost, itemCost         = 24, 28
	scalarCost, keyCost        = 24, 4
)

// blanksPerObject bounds the entries of a deploy that are no object: what Helm
// makes of disabled templates, and Lists themselves.
const blanksPerObject = 10

// Body is a request that is safe to decode.
type Body struct {
	// Text is the JSON, in UTF-8 with no byte order mark.
	Text []byte
	// Size estimates the bytes that its decoded form takes.
	Size int64
	// DryRun says that something outside the text, such as the URL, asks for a dry run.
	DryRun bool

	limits config.Limits
	stored bool
}

// Measure checks a list of operations against the limits, and builds none of it.
func Measure(body []byte, limits config.Limits) (*Body, error) {
	if size, ok := smallSize(body, limits); ok {
		return &Body{Text: body, Size: size, limits: limits}, nil
	}
	return measureOperations(body, limits, false)
}

// smallSize spares most requests the walk: their punctuation alone shows that they
// are neither too deep nor too large. Decoding finds whatever else is wrong.
func smallSize(body []byte, limits config.Limits) (size int64, ok bool) {
	const smallBytes = 64 << 10
	if len(body) > smallBytes {
		return 0, false
	}
	objects, lists := bytes.Count(body, []byte("{")), bytes.Count(body, []byte("["))
	values := objects + lists + bytes.Count(body, []byte(","))
	size = int64(len(body) + objects*smallMapCost + values*(itemCost+scalarCost))
	return size, objects+lists <= limits.Nesting && size <= limits.DecodedBytes/4
}

// Stored is Measure for a request that has been accepted, perhaps under other
// limits or by a release that let any encoding through, and stored its byte order mark.
func Stored(body []byte) (*Body, error) {
	const none = math.MaxInt32 / blanksPerObject
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	return measureOperations(body, config.Limits{Objects: none, Nesting: none, DecodedBytes: math.MaxInt64}, true)
}

// MeasureValue is Measure for a body of any other shape, all of which is read.
func MeasureValue(body []byte, limits config.Limits) (*Body, error) {
	m := &meter{reader: newReader(body, false), limits: limits}
	m.whole()
	return m.finish(false)
}

func measureOperations(body []byte, limits config.Limits, stored bool) (*Body, error) {
	m := &meter{reader: newReader(body, stored), limits: limits}
	m.items(func() {
		// A second key is a mistake that decoding names, but it must be paid for.
		m.members(func(name []byte) { m.operation(m.unquote(name)) })
	})
	return m.finish(stored)
}

// meter adds up what decoding a body would take.
type meter struct {
	*reader
	limits config.Limits
	cost
	// inManifests is the part of the structure that manifests take.
	inManifests int64
	found       tally
}

// cost is in bytes. Structure is all that is not text.
type cost struct{ structure, characters int64 }

// tally describes some manifests.
type tally struct {
	objects, blanks int
	// largest is the structure of the largest one.
	largest int64
}

func (t *tally) add(other tally) {
	t.objects += other.objects
	t.blanks += other.blanks
	t.largest = max(t.largest, other.largest)
}

func (m *meter) finish(stored bool) (*Body, error) {
	if err := m.end(); err != nil {
		return nil, err
	}
	const setting = "clouddriver.limits.decodedBytes"
	size, part := m.structure+m.characters, m.limits.DecodedBytes/4
	switch {
	case m.found.objects > m.limits.Objects:
		return nil, tooManyObjects(m.found.objects, m.limits)
	case m.found.blanks > blanksPerObject*m.limits.Objects:
		m.refuse("the request holds %d empty manifests and Lists, and the limit is %d times clouddriver.limits.objects",
			m.found.blanks, blanksPerObject)
	case m.found.largest > part:
		m.refuse("one manifest holds too many values: they would take %d bytes, and the limit is %d (a quarter of %s)",
			m.found.largest, part, setting)
	case m.structure-m.inManifests > part:
		m.refuse("the body holds too many values outside manifests: they would take %d bytes, and the limit is %d "+
			"(a quarter of %s)", m.structure-m.inManifests, part, setting)
	case size > m.limits.DecodedBytes:
		m.refuse("the request would take %d bytes once decoded, and the limit is %d (%s)",
			size, m.limits.DecodedBytes, setting)
	}
	if m.err != nil {
		return nil, m.err
	}
	return &Body{Text: m.text, Size: size, limits: m.limits, stored: stored}, nil
}

func (m *meter) open() {
	m.bracket()
	if m.decoder.StackDepth() > m.limits.Nesting {
		m.refuse("the body nests deeper than %d levels (clouddriver.limits.nesting)", m.limits.Nesting)
	}
}

// whole measures the next value, and returns it as written if it is a string.
func (m *meter) whole() (quoted []byte) {
	switch m.peek() {
	case '{':
		m.members(func([]byte) { m.whole() })
	case '[':
		m.items(func() { m.whole() })
	case '"':
		quoted = m.raw()
		m.structure += scalarCost
		m.characters += int64(len(quoted))
	default:
		m.raw()
		m.structure += scalarCost
	}
	return quoted
}

// members has visit measure each value of an object, and counts them. Anything
// but an object is measured whole.
func (m *meter) members(visit func(quotedKey []byte)) (count int64) {
	if m.peek() != '{' {
		m.whole()
		return 0
	}
	m.open()
	for ; m.more(); count++ {
		key := m.raw()
		m.structure += keyCost
		m.characters += int64(len(key))
		visit(key)
	}
	m.structure += mapCost(count)
	return count
}

func mapCost(keys int64) int64 {
	switch {
	case keys == 0:
		return emptyMapCost
	case keys <= smallMapKeys:
		return smallMapCost
	}
	return keys * largeMapKeyCost
}

// items is members for a list.
func (m *meter) items(visit func()) {
	if m.peek() != '[' {
		m.whole()
		return
	}
	m.open()
	m.structure += listCost
	for m.more() {
		m.structure += itemCost
		visit()
	}
}

func (m *meter) operation(name string) {
	var found, single tally
	m.members(func(quoted []byte) {
		before := m.cost
		switch key := m.unquote(quoted); {
		case !isRead(name, key):
			m.whole()
			m.cost = before
		case key == "manifests":
			found.add(m.manifests())
			m.inManifests += m.structure - before.structure
		case key == "manifest":
			single.add(m.manifest())
			m.inManifests += m.structure - before.structure
		default:
			m.whole()
		}
	})
	if found.objects > 0 {
		single.objects = 0
	}
	found.add(single)
	if name == "cleanupArtifacts" {
		// Only some of its manifests count, and decoding finds out which.
		found.blanks += found.objects
		found.objects = 0
	}
	found.objects = max(1, found.objects)
	m.found.add(found)
}

func (m *meter) manifests() (found tally) {
	m.items(func() { found.add(m.manifest()) })
	return found
}

// manifest counts one manifest, or what a List holds.
func (m *meter) manifest() tally {
	var kind string
	var named, hasItems bool
	var items tally
	var inItems int64
	start := m.structure
	keys := m.members(func(key []byte) {
		switch string(key) {
		case `"kind"`:
			kind = m.unquote(m.whole())
		case `"metadata"`:
			named = m.hasName()
		case `"items"`:
			before := m.structure
			hasItems = m.peek() == '['
			items = m.manifests()
			inItems = m.structure - before
		default:
			m.whole()
		}
	})
	own := m.structure - start
	switch {
	case keys == 0:
		return tally{blanks: 1, largest: own}
	case strings.EqualFold(kind, "List"), strings.HasSuffix(kind, "List") && hasItems && !named:
		items.add(tally{blanks: 1, largest: own - inItems})
		return items
	}
	return tally{objects: 1, largest: own}
}

func (m *meter) hasName() (named bool) {
	m.members(func(key []byte) {
		if value := m.whole(); string(key) == `"name"` {
			named = len(value) > len(`""`)
		}
	})
	return named
}
