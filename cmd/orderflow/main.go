// Command orderflow runs an order system built on the transactional outbox and sagas, and the tools around it.
package main

import "orderflow/internal/shop/commands"

func main() { commands.Main() }
