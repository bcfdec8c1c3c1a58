package ticket

import "github.com/stockgate/stockgate/internal/stock/rules"

// pageText has the texts of a page. None needs escaping.
type pageText struct{ language, title, why, reply, back string }

func textFor(state rules.State, chinese bool) pageText {
	say := func(en, zh string) string {
		if chinese {
			return zh
		}
		return en
	}
	w := pageText{language: say("en", "zh-Hans"), reply: say("Reply from the shop", "商店的回复"), back: say("Back to the shop", "返回商店")}
	switch state {
	case rules.Queued, rules.Sending:
		w.title = say("Your order is in the queue", "订单排队中")
		w.why = say("Your items are held for you. This page updates by itself, so there is no need to order again.",
			"商品已为您保留。本页会自动更新，请勿重复下单。")
	case rules.Unknown:
		w.title = say("Waiting for the shop to confirm", "等待商店确认")
		w.why = say("Your order was sent, and your items are still held. Look at your orders in the shop before you order again.",
			"订单已发出，商品仍为您保留。再次下单前，请先在商店查看您的订单。")
	case rules.Unpaid:
		w.title = say("Your order is placed", "下单成功")
		w.why = say("If you have not paid yet, pay in the shop to keep it.", "如尚未付款，请前往商店完成支付。")
	case rules.Sold:
		w.title = say("Your order is placed", "下单成功")
		w.why = say("The shop has taken your order.", "商店已接受您的订单。")
	case rules.Released:
		w.title = say("Your order did not go through", "订单未能完成")
		w.why = say("It was not taken or has been closed, and the items are no longer held. You can try again.",
			"订单未被接受或已关闭，商品不再保留。您可以重新下单。")
	case rules.Oversold:
		w.title = say("Please contact the shop", "请联系商店")
		w.why = say("Your order was confirmed after the items had run out.", "订单确认时商品已售罄。")
	}
	return w
}
