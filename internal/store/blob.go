package store

import (
	"bytes"
	"compress/gzip"
	"io"
)

// Stored blobs are JSON, or gzip of JSON; no JSON starts with gzip's magic.
const compressAbove = 32 << 10

var gzipMagic = []byte{0x1f, 0x8b}

func pack(data []byte) []byte {
	if len(data) <= compressAbove {
		return data
	}
	// Neither the level nor a write to memory can fail.
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func unpack(blob []byte) ([]byte, error) {
	if !bytes.HasPrefix(blob, gzipMagic) {
		return blob, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(blob))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// seal packs and encrypts a value that may hold Secrets.
func (s *Store) seal(label string, data []byte) []byte { return s.keys.Seal(label, pack(data)) }

func (s *Store) open(label string, sealed []byte) ([]byte, error) {
	if len(sealed) == 0 {
		return nil, nil
	}
	packed, err := s.keys.Open(label, sealed)
	if err != nil {
		return nil, err
	}
	return unpack(packed)
}
