package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var accountUp = prometheus.NewDesc("clouddriver_account_up",
	"1 if an account's state is ok, and 0 if it is unauthorized or unreachable.", []string{"account"}, nil)

// accountStates says of each account whether it is up.
type accountStates func(context.Context) (map[string]bool, error)

// Accounts adds account_up, which is asked for at each scrape.
func (m *Metrics) Accounts(up func(context.Context) (map[string]bool, error)) {
	m.registry.MustRegister(accountStates(up))
}

func (accountStates) Describe(to chan<- *prometheus.Desc) { to <- accountUp }

func (states accountStates) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// While the database is away, the other metrics matter most.
	all, _ := states(ctx)
	for name, up := range all {
		value := 0.0
		if up {
			value = 1
		}
		if metric, err := prometheus.NewConstMetric(accountUp, prometheus.GaugeValue, value, name); err == nil {
			to <- metric
		}
	}
}
