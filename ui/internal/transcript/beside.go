package transcript

import (
	"tokgauge/app/store"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// layoutPair sets a reply beside the earlier one that it was retried from with another model.
func (v *View) layoutPair(r *row, width float32) *page {
	const gap, insetX, insetY = 12, 12, 10
	if r.earlier == nil {
		r.earlier = &row{owner: r}
	}
	r.earlier.message = *r.message.Beside
	half := float32(int((width - gap) / 2))
	inner := half - 2*insetX
	sides := [2]*page{
		v.layoutSide(r.earlier, inner, caption(kit.Action, "Go on from this one", func() { v.actions.ShowVersion(r.earlier.message.ID) }, "")),
		v.layoutSide(r, inner, caption(kit.Note, "The chat goes on from this one", nil, "")),
	}
	p := &page{}
	for i, side := range sides {
		side.height = max(sides[0].height, sides[1].height)
		p.add(framed(side, half, insetX, insetY, kit.Fill{Color: look.Side, Border: look.Line, Radius: look.Radius}), float32(i)*(half+gap), 0, "\n\n")
	}
	return p
}

func (v *View) layoutSide(r *row, width float32, choice *page) *page {
	p := plainText(kit.Note.In(look.Text).Bold(), r.message.Run.Model, width)
	p.stack(v.layoutBody(r, width), 8, "\n\n")
	if r.progress == nil {
		p.stack(plainText(kit.Note, r.message.Run.Summary(), width), 8, "\n\n")
		p.stack(choice, 2, "")
	}
	return p
}

// retryLinks ask again, of the chat's model or of another.
func (v *View) retryLinks(reply store.Message) *page {
	return beside(actionGap, caption(kit.Action, "Retry", func() { v.actions.Retry(reply) }, ""),
		caption(kit.Action, "Retry with…", func() { v.actions.RetryWith(reply, v.pointer.spot.Area) }, ""))
}
