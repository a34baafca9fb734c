package httpapi

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// worthCompressing is the size below which a reply fits one packet anyway.
const worthCompressing = 1024

var compressors = sync.Pool{New: func() any {
	// The level is a valid one.
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return w
}}

// withETag gives a polled route's JSON an ETag, and compresses it.
func withETag(handle handler) handler {
	return func(c *call) (any, error) {
		reply, err := handle(c)
		if err != nil {
			return nil, err
		}
		body, isEncoded := reply.(json.RawMessage)
		if !isEncoded {
			body, err = json.Marshal(reply)
		}
		return sender(func(c *call) error { return c.sendTagged(body) }), err
	}
}

func (c *call) sendTagged(body []byte) error {
	sum := sha256.Sum256(body)
	tag, header := fmt.Sprintf(`"%x"`, sum[:16]), c.w.Header()
	// The tag is weak because it stands for both encodings.
	header.Set("ETag", "W/"+tag)
	header.Set("Vary", "Accept-Encoding")
	header.Set("Cache-Control", "private, no-cache")
	if strings.Contains(strings.Join(c.req.Header.Values("If-None-Match"), ","), tag) {
		c.w.WriteHeader(http.StatusNotModified)
		return nil
	}
	if len(body) >= worthCompressing && acceptsGzip(strings.Join(c.req.Header.Values("Accept-Encoding"), ",")) {
		var packed bytes.Buffer
		w := compressors.Get().(*gzip.Writer)
		defer compressors.Put(w)
		w.Reset(&packed)
		_, err := w.Write(body)
		if err = errors.Join(err, w.Close()); err != nil {
			return err
		}
		header.Set("Content-Encoding", "gzip")
		body = packed.Bytes()
	}
	c.sendBytes(http.StatusOK, "application/json", body)
	return nil
}

func acceptsGzip(accepted string) bool {
	for offer := range strings.SplitSeq(strings.ToLower(strings.ReplaceAll(accepted, " ", "")), ",") {
		if coding, weight, _ := strings.Cut(offer, ";q="); coding == "gzip" {
			q, err := strconv.ParseFloat(weight, 64)
			return err != nil || q > 0
		}
	}
	return false
}
