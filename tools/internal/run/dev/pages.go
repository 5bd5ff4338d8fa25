package dev

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"

	"github.com/areamesh/areamesh/internal/process/httpserver"
	"github.com/areamesh/areamesh/tools/internal/ops/dashboard"
	"github.com/areamesh/areamesh/tools/internal/run/pages"
)

const maxPageConnections = 1024

func (w *World) servePages(p *plan) error {
	listener, err := net.Listen("tcp", p.pages)
	if err != nil {
		return fmt.Errorf("cannot serve the pages: %w", err)
	}
	w.PagesURL = "http://" + listener.Addr().String()
	mux := http.NewServeMux()
	mux.Handle("/", pages.Handler(pages.Config{World: w.Name, LoginURL: w.LoginURL}))
	if p.dashboard {
		password := p.dashboardPassword
		if password == "" && !p.onLoopback {
			password = rand.Text()
			w.GeneratedPassword = password
		}
		board, stop := dashboard.Follow(w.NatsURL, w.Name, w.log)
		w.DashboardURL = w.PagesURL + dashboard.Path
		w.stopPages = append(w.stopPages, stop)
		page, stopData, err := board.Open(dashboard.Site{Address: listener.Addr().String(), Password: password, BesidePlay: true}, w.log)
		if err != nil {
			_ = listener.Close()
			return err
		}
		w.stopPages = append(w.stopPages, stopData)
		mux.Handle(dashboard.Path, page)
	}
	w.stopPages = append(w.stopPages, httpserver.Server{}.Serve(mux, w.log, maxPageConnections, listener))
	return nil
}
