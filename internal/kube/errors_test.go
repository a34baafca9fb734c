package kube

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

var prefs = Builtin(manifest.ConfigMap).At("shop", "prefs")

func statusBody(err *apierrors.StatusError) string {
	status := err.ErrStatus
	status.Kind = "Status"
	status.Status = metav1.StatusFailure
	return string(manifest.Encode(status))
}

func (req call) answered(status int, body string) error {
	return req.refusal(&http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))})
}

func (req call) refusedWith(err *apierrors.StatusError) error {
	return req.answered(int(err.ErrStatus.Code), statusBody(err))
}

func saying(status int32, message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: status, Message: message}}
}

func missing(resource, name string) *apierrors.StatusError {
	return apierrors.NewNotFound(schema.GroupResource{Resource: resource}, name)
}

func TestOnlyTemporaryFaultsAreRetried(t *testing.T) {
	client, req := &Client{opts: Options{RetryFor: time.Hour}}, call{target: prefs}
	fieldOfAnother := apierrors.NewApplyConflict([]metav1.StatusCause{{Type: metav1.CauseTypeFieldManagerConflict}}, "")
	for name, tc := range map[string]struct {
		err              error
		code             fault.Code
		retried, refused bool
	}{
		"lost connection":       {noAnswer(io.ErrUnexpectedEOF), fault.Unavailable, true, false},
		"untrusted certificate": {noAnswer(&tls.CertificateVerificationError{Err: io.EOF}), fault.Unavailable, false, false},
		"login page":            {unexpectedAnswer(errNotAList), fault.Unavailable, true, false},
		"forbidden":             {req.refusedWith(saying(403, "")), fault.Forbidden, false, true},
		"gateway's 403":         {req.answered(403, "no"), fault.Forbidden, false, true},
		"no such object":        {req.refusedWith(missing("configmaps", "prefs")), fault.NotFound, false, true},
		"no such namespace":     {req.refusedWith(missing("namespaces", "shop")), fault.NotFound, false, true},
		"no such other object":  {req.refusedWith(missing("configmaps", "other")), fault.Unavailable, true, true},
		"no such other kind":    {req.refusedWith(missing("clusters", "prefs")), fault.Unavailable, true, true},
		"gateway's 404":         {req.answered(404, "<html>"), fault.Unavailable, true, true},
		"gateway's JSON 404":    {req.answered(404, `{"message": "no route"}`), fault.Unavailable, true, true},
		"webhook's 404":         {req.refusedWith(saying(404, `admission webhook "a" denied the request`)), fault.Invalid, false, true},
		"request timeout":       {req.refusedWith(saying(408, "")), fault.Unavailable, true, false},
		"conflict":              {req.refusedWith(saying(409, "")), fault.Conflict, true, true},
		"changed":               {client.changedError("patch", prefs), fault.Conflict, true, true},
		"field of another":      {req.refusedWith(fieldOfAnother), fault.Conflict, false, true},
		"invalid":               {req.refusedWith(saying(422, "")), fault.Invalid, false, true},
		"throttled":             {req.refusedWith(saying(429, "")), fault.Unavailable, true, true},
		"server's own fault":    {req.refusedWith(saying(500, "etcdserver: leader changed")), fault.Unavailable, true, false},
		"manifest's fault":      {req.refusedWith(saying(500, "failed to create typed patch object")), fault.Invalid, false, true},
		"conversion is down":    {req.refusedWith(saying(500, "failed to convert new object: conversion webhook failed")), fault.Unavailable, true, false},
	} {
		tries := 0
		err := client.Retry(t.Context(), func() error {
			if tries++; tries == 1 {
				return tc.err
			}
			return nil
		})
		if retried := err == nil; retried != tc.retried || fault.CodeOf(tc.err) != tc.code || Refused(tc.err) != tc.refused {
			t.Errorf("%s: code %d, retried %t, refused %t; want %+v", name, fault.CodeOf(tc.err), retried, Refused(tc.err), tc)
		}
		if apierrors.IsNotFound(tc.err) != (tc.code == fault.NotFound) || Denied(tc.err) != (name == "forbidden") {
			t.Errorf("%s: not found %t, denied %t", name, apierrors.IsNotFound(tc.err), Denied(tc.err))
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
		return hasty.Retry(t.Context(), func() error { return noAnswer(io.EOF) })
	})
	if !errors.Is(err, io.EOF) {
		t.Errorf("error = %v after %d tries, want the first failure", err, tries)
	}
}

func TestErrorDoesNotEchoPatchedObject(t *testing.T) {
	text := call{}.refusedWith(saying(422, `patch: Invalid value: "{\"data\":{\"pin\":\"hunter2\"}}": unknown field "dta"`)).Error()
	if want := `patch: Invalid value: unknown field "dta"`; text != want {
		t.Errorf("text = %q, want %q", text, want)
	}
}

func TestALongRefusalIsCutAndStillNamesTheField(t *testing.T) {
	long, template := strings.Repeat(`a: {"b", `, 2000), field.NewPath("spec", "template")
	invalid := func(causes ...*field.Error) *apierrors.StatusError {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "once", causes)
	}
	var many field.ErrorList
	for i := range 300 {
		many = append(many, field.Required(template.Index(i), ""))
	}
	for want, refusal := range map[string]*apierrors.StatusError{
		"spec.template: Invalid value: field is immutable": invalid(field.Invalid(template, map[string]any{"env": []string{long}}, "field is immutable")),
		"spec.template: Invalid value: too odd":            invalid(field.Invalid(template, long, "too odd")),
		"spec.template: Invalid value: is fixed":           saying(422, `spec.template: Invalid value: core.Pod{A:(*int)(nil), B:[]string{`+fmt.Sprintf("%q", long)+`}}: is fixed`),
		`spec.template: Invalid value: "x:y": too odd`:     invalid(field.Invalid(template, "x:y", "too odd")),
		"spec.template: Forbidden: no updates":             invalid(field.Forbidden(template, "no updates"+long)),
		"spec.template[4]: Required value; and 295 more":   invalid(many...),
		"the reason comes last":                            saying(400, long+"the reason comes last"),
	} {
		if text := (call{}).refusedWith(refusal).Error(); !strings.Contains(text, want) || len(text) > longestMessage+100 {
			t.Errorf("want %q in a short text, got %d bytes: %.2000s", want, len(text), text)
		}
	}
}

func TestASecretsValuesAreMaskedHoweverTheyAreSpelt(t *testing.T) {
	for _, value := range []string{"hunter2", "a \"quoted\" <hunter2>\\é\n", "line one is long\nhunter2 is line two", "\xff\xfehunter2", "x9"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(value))
		secret := func(body string) *manifest.Object { return flowObject(t, "apiVersion: v1, kind: Secret, ", body) }
		holder := secret(fmt.Sprintf("data: {pin: %q}", encoded))
		recorded := secret("data: {}")
		manifest.Annotate(recorded, manifest.LastApplied, lastAppliedText(holder))

		for _, obj := range []*manifest.Object{holder, recorded} {
			req := call{mask: maskFor(Builtin(manifest.Secret).At("shop", "creds"), nil, obj)}
			for _, spelt := range []string{
				strings.ToValidUTF8(value, ""), encoded, fmt.Sprintf("%q", value), fmt.Sprintf("%q", fmt.Sprintf("%q", value)),
				string(manifest.Encode(value)), url.QueryEscape(value), fmt.Sprintf("%v", []byte(value)),
			} {
				if spelt == "hunter2" && value != spelt {
					// Without its first bytes, this is another value.
					spelt = encoded
				}
				refusal := saying(400, "denied: "+spelt+" is weak")
				refusal.ErrStatus.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Message: spelt}}}
				for err := req.refusedWith(refusal); err != nil; err = errors.Unwrap(err) {
					if bare := strings.NewReplacer(`"`, "", `\`, "").Replace(err.Error()); bare != "denied: *** is weak" {
						t.Errorf("%s shows as %q", spelt, err)
					}
					if dump := fmt.Sprintf("%#v", err); strings.Contains(dump, "hunter2") || strings.Contains(dump, encoded) {
						t.Errorf("%s is kept in %s", spelt, dump)
					}
				}
			}
		}
	}
}
