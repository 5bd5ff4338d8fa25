def on_spawn(ctx):
    ctx.after("rust", 86400)

def on_timer(ctx, name):
    ctx.set("motto", "Rusty")

def on_request(ctx, sender, name, data):
    return {"gold": ctx.get("gold")}
