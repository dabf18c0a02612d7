// A stock AMQP client that knows nothing of Watermill: it places an order, hears order.created, and declines the payment.
import { randomUUID } from "node:crypto";
import amqp from "amqplib";

const [amqpURL, exchange, ordersURL, order] = process.argv.slice(2);
const connection = await amqp.connect(amqpURL);
const channel = await connection.createConfirmChannel();
const { queue } = await channel.assertQueue("", { exclusive: true });
await channel.bindQueue(queue, exchange, "order.created");

await fetch(`${ordersURL}/orders`, { method: "POST", headers: { "Content-Type": "application/json" }, body: order });
/** @type {amqp.ConsumeMessage} */
const message = await new Promise((resolve) => channel.consume(queue, resolve));
if (message.properties.contentType !== "application/cloudevents+json") throw new Error("not a structured CloudEvent");
/** @type {{id: string, subject: string}} */
const created = JSON.parse(message.content.toString());

const declined = {
  specversion: "1.0", id: randomUUID(), type: "payment.declined", source: "node", subject: created.subject,
  causationid: created.id, data: { order_id: created.subject, unknown_field: true },
};
channel.publish(exchange, declined.type, Buffer.from(JSON.stringify(declined)), { persistent: true });
await channel.waitForConfirms();
await connection.close();
console.log(created.subject);
