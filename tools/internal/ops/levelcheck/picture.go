package levelcheck

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"github.com/areamesh/areamesh/internal/model/navmesh"
	"github.com/areamesh/areamesh/pkg/motion"
)

// Sizes in pixels.
const (
	gap        = 12
	lineHeight = 16
	markRadius = 5
	// minWidth fits the legend.
	minWidth = 760
)

var (
	paper       = color.RGBA{255, 255, 255, 255}
	ink         = color.RGBA{20, 20, 20, 255}
	nothing     = color.RGBA{38, 42, 48, 255}
	floorBelow  = color.RGBA{104, 110, 118, 255}
	farBelow    = color.RGBA{72, 78, 86, 255}
	lowFloor    = color.RGBA{40, 130, 100, 255}
	highFloor   = color.RGBA{205, 240, 150, 255}
	unreachable = color.RGBA{205, 110, 95, 255}
	hatching    = color.RGBA{150, 70, 60, 255}
	entryMark   = color.RGBA{40, 120, 255, 255}
	portalMark  = color.RGBA{200, 70, 255, 255}
	wrongMark   = color.RGBA{255, 0, 0, 255}
)

// Picture draws the walkable surface from above, with a panel for each floor.
func (s *Survey) Picture() image.Image {
	floors := s.floors()
	columns := max(int(math.Ceil(math.Sqrt(float64(len(floors))))), min(len(floors), 3))
	rows := (len(floors) + columns - 1) / columns
	v := newView(s.shown(), max(1400/columns, 600))
	// A panel has room for its caption, however narrow the scene is.
	cell := image.Pt(max(v.size.X, 260)+gap, v.size.Y+lineHeight+gap)
	const top = gap + 4*lineHeight
	picture := image.NewRGBA(image.Rect(0, 0, max(gap+columns*cell.X, minWidth), top+rows*cell.Y))
	fill(picture, picture.Bounds(), paper)
	s.drawLegend(picture, v)

	// panel is drawn over again for each floor, so that those below show through.
	panel := image.NewRGBA(image.Rectangle{Max: v.size})
	fill(panel, panel.Bounds(), nothing)
	for i, f := range floors {
		greyOut(panel)
		s.drawFloor(panel, v, f)
		corner := image.Pt(gap+i%columns*cell.X, top+i/columns*cell.Y)
		write(picture, corner, fmt.Sprintf("floor %d: y from %.1f to %.1f", i+1, f.low, f.high), ink)
		frame := panel.Bounds().Add(corner).Add(image.Pt(0, lineHeight))
		draw.Draw(picture, frame, panel, image.Point{}, draw.Src)
		s.drawMarks(picture.SubImage(frame).(*image.RGBA), v, func(p motion.Vec) bool { return s.floorOf(p, floors) == i })
	}
	return picture
}

// shown returns the part of the scene that is drawn: the outline, and wherever players come and go.
func (s *Survey) shown() motion.Box {
	boxes := []motion.Box{s.outline}
	for _, e := range s.entries {
		boxes = append(boxes, motion.Box{Min: e.stands, Max: e.stands})
	}
	for _, p := range s.portals {
		boxes = append(boxes, p.box)
	}
	all := around(boxes)
	size := all.Max.Sub(all.Min)
	return all.Grow(1 + max(size.X, size.Z)/20)
}

func (s *Survey) drawLegend(picture *image.RGBA, v view) {
	write(picture, image.Pt(gap, gap), fmt.Sprintf("%s: %.0f square metres are walkable, and %.0f can be reached", s.scene.Name, s.WalkableArea, s.ReachableArea), ink)
	write(picture, image.Pt(gap, gap+lineHeight), fmt.Sprintf("x runs to the right, from %.0f to %.0f; z runs up, from %.0f to %.0f", v.box.Min.X, v.box.Max.X, v.box.Min.Z, v.box.Max.Z), ink)
	at := image.Pt(gap, gap+2*lineHeight)
	for _, item := range []struct {
		colour color.RGBA
		text   string
	}{
		{lowFloor, "low"}, {highFloor, "high"}, {unreachable, "out of reach"}, {floorBelow, "a floor below"},
		{nothing, "no floor"}, {entryMark, "spawn"}, {portalMark, "portal"}, {wrongMark, "warning"},
	} {
		fill(picture, image.Rect(0, 1, 12, 13).Add(at), item.colour)
		at.X += write(picture, at.Add(image.Pt(16, 0)), item.text, ink) + 16 + gap
	}
}

func greyOut(panel *image.RGBA) {
	for y := range panel.Rect.Dy() {
		for x := range panel.Rect.Dx() {
			switch panel.RGBAAt(x, y) {
			case nothing:
			case floorBelow, farBelow:
				panel.SetRGBA(x, y, farBelow)
			default:
				panel.SetRGBA(x, y, floorBelow)
			}
		}
	}
}

func (s *Survey) drawFloor(panel *image.RGBA, v view, f floor) {
	for _, p := range f.polygons {
		for pixel, at := range v.pixels(p.Corners) {
			if p.Rough && !navmesh.CanStandOver(s.geometry, at) {
				continue
			}
			colour := unreachable
			switch {
			case s.reached[p.Region]:
				colour = blend(lowFloor, highFloor, (s.heightAt(p, at)-f.low)/max(f.high-f.low, 1))
			case (pixel.X+pixel.Y)%6 == 0:
				// The stripes are for those who cannot tell red from green.
				colour = hatching
			}
			panel.SetRGBA(pixel.X, pixel.Y, colour)
		}
	}
}

func (s *Survey) drawMarks(panel *image.RGBA, v view, isOnFloor func(motion.Vec) bool) {
	mark := func(box motion.Box, label string, colour color.RGBA, isWrong bool) {
		if !isOnFloor(motion.Vec{X: (box.Min.X + box.Max.X) / 2, Y: box.Min.Y, Z: (box.Min.Z + box.Max.Z) / 2}) {
			return
		}
		middle := v.pixel(box.Min.Add(box.Max).Scale(0.5))
		shape := image.Rectangle{Min: v.pixel(box.Min), Max: v.pixel(box.Max)}.Canon()
		shape = shape.Union(image.Rectangle{Min: middle, Max: middle}.Inset(-markRadius)).Add(panel.Rect.Min)
		border, text := paper, ink
		if isWrong {
			border, text = wrongMark, wrongMark
		}
		fill(panel, shape.Inset(-2), border)
		fill(panel, shape, colour)
		width := basicfont.Face7x13.Advance * len(label)
		at := image.Pt(shape.Max.X+4, (shape.Min.Y+shape.Max.Y-lineHeight)/2)
		if at.X+width > panel.Rect.Max.X {
			at.X = shape.Min.X - 4 - width
		}
		fill(panel, image.Rect(-1, 0, width+1, lineHeight-1).Add(at), paper)
		write(panel, at, label, text)
	}
	for _, p := range s.portals {
		mark(p.box, p.name, portalMark, p.isWrong)
	}
	for _, e := range s.entries {
		mark(motion.Box{Min: e.stands, Max: e.stands}, e.label, entryMark, e.isWrong)
	}
}

func blend(from, to color.RGBA, share float64) color.RGBA {
	share = min(max(share, 0), 1)
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + (float64(b)-float64(a))*share) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 255}
}

func fill(picture *image.RGBA, area image.Rectangle, colour color.RGBA) {
	draw.Draw(picture, area, image.NewUniform(colour), image.Point{}, draw.Src)
}

// write draws a line of text from its top left corner, and returns its width.
func write(picture *image.RGBA, corner image.Point, text string, colour color.RGBA) int {
	face := basicfont.Face7x13
	pen := font.Drawer{Dst: picture, Src: image.NewUniform(colour), Face: face, Dot: fixed.P(corner.X, corner.Y+face.Ascent)}
	pen.DrawString(text)
	return pen.Dot.X.Ceil() - corner.X
}
