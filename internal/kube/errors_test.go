package kube

import (
	"crypto/tls"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/fault"
)

func answered(status int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: status, Message: message}}
}

func TestOnlyPassingFaultsAreRetried(t *testing.T) {
	client := &Client{opts: Options{RetryFor: time.Hour}}
	for name, tc := range map[string]struct {
		err              error
		code             fault.Code
		retried, refused bool
	}{
		"lost connection":       {io.ErrUnexpectedEOF, fault.Unavailable, true, false},
		"untrusted certificate": {&tls.CertificateVerificationError{Err: io.EOF}, fault.Unavailable, false, false},
		"forbidden":             {answered(403, ""), fault.Forbidden, false, true},
		"request timeout":       {answered(408, ""), fault.Unavailable, true, false},
		"conflict":              {answered(409, ""), fault.Conflict, true, true},
		"field of another":      {apierrors.NewApplyConflict([]metav1.StatusCause{{Type: metav1.CauseTypeFieldManagerConflict}}, ""), fault.Conflict, false, true},
		"invalid":               {answered(422, ""), fault.Invalid, false, true},
		"throttled":             {answered(429, ""), fault.Unavailable, true, true},
		"server's own fault":    {answered(500, "etcdserver: leader changed"), fault.Unavailable, true, false},
		"manifest's fault":      {answered(500, "failed to create typed patch object"), fault.Invalid, false, false},
	} {
		failure, tries := classify(tc.err), 0
		err := client.Retry(t.Context(), func() error {
			if tries++; tries == 1 {
				return failure
			}
			return nil
		})
		if retried := err == nil; retried != tc.retried || fault.CodeOf(failure) != tc.code || Refused(failure) != tc.refused {
			t.Errorf("%s: code %d, retried %t, refused %t; want %+v", name, fault.CodeOf(failure), retried, Refused(failure), tc)
		}
	}
}

func TestOuterRetryLeavesSpentRetriesAlone(t *testing.T) {
	patient, hasty := &Client{opts: Options{RetryFor: time.Hour}}, &Client{}
	tries := 0
	err := patient.Retry(t.Context(), func() error {
		if tries++; tries > 1 {
			return nil
		}
		return hasty.Retry(t.Context(), func() error { return classify(io.EOF) })
	})
	if !errors.Is(err, io.EOF) {
		t.Errorf("error = %v after %d tries, want the first failure", err, tries)
	}
}

func TestErrorDoesNotEchoPatchedObject(t *testing.T) {
	text := classify(answered(422, `patch: Invalid value: "{\"data\":{\"pin\":\"hunter2\"}}": unknown field "dta"`)).Error()
	if strings.Contains(text, "hunter2") || !strings.Contains(text, `unknown field "dta"`) {
		t.Errorf("text = %q, want the cause without the object", text)
	}
}
