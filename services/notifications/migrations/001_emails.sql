-- +goose Up
CREATE TABLE emails (
    order_id      uuid NOT NULL,
    kind          text COLLATE "C" NOT NULL, -- the type of the event that it tells of
    recipient     text NOT NULL,
    subject       text NOT NULL,
    body          text NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    sending_until timestamptz, -- while one replica is talking to the mail server
    sent_at       timestamptz,
    PRIMARY KEY (order_id, kind)
);
