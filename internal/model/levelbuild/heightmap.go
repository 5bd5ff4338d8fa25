package levelbuild

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io/fs"
	"math"

	"github.com/areamesh/areamesh/internal/model/meshfile"
)

// MaxImageSide bounds the heights along each side of a terrain.
const MaxImageSide = 4097

const (
	white = 0xffff
	// greyTolerance is two steps of 8 bits, by which colour management and dithering may part the channels of grey.
	greyTolerance = 2 * 0x101
)

// heightmap is the heights of an image's pixels. Its top row comes first.
type heightmap struct {
	columns, rows int
	shades        []uint16
	// height is that of white, in metres.
	height float64
}

func (h *heightmap) millimetres(column, row int) int32 {
	return int32(math.Round(float64(h.shades[row*h.columns+column]) * h.height * 1000 / white))
}

// SmallTerrain returns the rows of heights of an image whose white is so high, or nil if a side has more than maxSide pixels.
func SmallTerrain(folder fs.FS, name string, height float64, maxSide int) ([][]float64, error) {
	data, err := newSources(folder).read(name)
	if err != nil {
		return nil, err
	}
	header, err := readHeader(data)
	if err != nil || max(header.Width, header.Height) > maxSide {
		return nil, err
	}
	h, err := decodeHeightmap(data, height)
	if err != nil {
		return nil, err
	}
	heights := make([][]float64, h.rows)
	for row := range heights {
		heights[row] = make([]float64, h.columns)
		for column := range heights[row] {
			heights[row][column] = float64(h.millimetres(column, row)) / 1000
		}
	}
	return heights, nil
}

// readHeader checks an image's size before any memory is spent on its pixels.
func readHeader(data []byte) (image.Config, error) {
	if err := meshfile.CheckContent(data); err != nil {
		return image.Config{}, err
	}
	header, err := png.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return header, fmt.Errorf("it cannot be read as a PNG: %w", err)
	}
	if min(header.Width, header.Height) < 2 || max(header.Width, header.Height) > MaxImageSide {
		return header, fmt.Errorf("it has %d by %d pixels; the limit is 2 to %d a side", header.Width, header.Height, MaxImageSide)
	}
	return header, nil
}

func decodeHeightmap(data []byte, height float64) (*heightmap, error) {
	header, err := readHeader(data)
	if err != nil {
		return nil, err
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it cannot be read as a PNG: %w", err)
	}
	h := &heightmap{columns: header.Width, rows: header.Height, height: height, shades: make([]uint16, 0, header.Width*header.Height)}
	for row := range h.rows {
		for column := range h.columns {
			red, green, blue := channels(picture.At(column, row))
			if max(red, green, blue)-min(red, green, blue) > greyTolerance {
				return nil, fmt.Errorf("its pixel at %d, %d is not grey; save the heightmap as greyscale", column, row)
			}
			h.shades = append(h.shades, uint16(green))
		}
	}
	return h, nil
}

// channels returns a colour as it was saved, however transparent it is.
func channels(c color.Color) (red, green, blue uint32) {
	switch saved := c.(type) {
	case color.NRGBA:
		return uint32(saved.R) * 0x101, uint32(saved.G) * 0x101, uint32(saved.B) * 0x101
	case color.NRGBA64:
		return uint32(saved.R), uint32(saved.G), uint32(saved.B)
	}
	red, green, blue, _ = c.RGBA()
	return red, green, blue
}
