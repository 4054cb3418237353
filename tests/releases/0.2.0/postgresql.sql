SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.devices (
    number bigint NOT NULL,
    id text NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    group_name text,
    join_key bytea NOT NULL,
    public_key bytea,
    key_number integer NOT NULL,
    revoked text,
    heard bigint NOT NULL,
    unsent_from bigint,
    last_contact text,
    route text,
    status json
);
CREATE SEQUENCE public.devices_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.devices_number_seq OWNED BY public.devices.number;
CREATE TABLE public.events (
    number bigint NOT NULL,
    device bigint NOT NULL,
    digest bytea NOT NULL,
    id text NOT NULL,
    sequence bigint NOT NULL,
    kind text NOT NULL,
    "time" text NOT NULL,
    clock_trusted boolean NOT NULL,
    amends text,
    details text NOT NULL
);
CREATE SEQUENCE public.events_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.events_number_seq OWNED BY public.events.number;
CREATE TABLE public.releases (
    number bigint NOT NULL,
    assay text NOT NULL,
    model text NOT NULL,
    classes json NOT NULL,
    simulated boolean NOT NULL,
    group_name text,
    published text NOT NULL,
    withdrawn text,
    sealed bytea NOT NULL
);
CREATE SEQUENCE public.releases_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.releases_number_seq OWNED BY public.releases.number;
CREATE TABLE public.results (
    number bigint NOT NULL,
    id text NOT NULL,
    event bigint NOT NULL,
    device bigint NOT NULL,
    "time" text NOT NULL,
    clock_trusted boolean NOT NULL,
    received text NOT NULL,
    subject text NOT NULL,
    subject_key text NOT NULL,
    operator text NOT NULL,
    lot text NOT NULL,
    assay text NOT NULL,
    outcome text NOT NULL,
    label text,
    code text,
    model text,
    simulated boolean NOT NULL,
    sample text,
    amended boolean NOT NULL,
    void boolean NOT NULL,
    decision text,
    diagnosis text
);
CREATE SEQUENCE public.results_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.results_number_seq OWNED BY public.results.number;
CREATE TABLE public.reviews (
    number bigint NOT NULL,
    id text NOT NULL,
    record text NOT NULL,
    kind text NOT NULL,
    text text,
    note text NOT NULL,
    subject text NOT NULL,
    reviewer text NOT NULL,
    "time" text NOT NULL,
    awaited_by bigint
);
CREATE SEQUENCE public.reviews_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.reviews_number_seq OWNED BY public.reviews.number;
CREATE TABLE public.samples (
    digest text NOT NULL,
    outline bytea,
    data bytea NOT NULL
);
CREATE TABLE public.sessions (
    token_hash text NOT NULL,
    name text NOT NULL,
    expires text NOT NULL
);
CREATE TABLE public.settings (
    schema_version integer NOT NULL,
    fleet text NOT NULL,
    serial bigint NOT NULL,
    url text NOT NULL
);
CREATE TABLE public.users (
    name text NOT NULL,
    password_hash text NOT NULL
);
ALTER TABLE ONLY public.devices ALTER COLUMN number SET DEFAULT nextval('public.devices_number_seq'::regclass);
ALTER TABLE ONLY public.events ALTER COLUMN number SET DEFAULT nextval('public.events_number_seq'::regclass);
ALTER TABLE ONLY public.releases ALTER COLUMN number SET DEFAULT nextval('public.releases_number_seq'::regclass);
ALTER TABLE ONLY public.results ALTER COLUMN number SET DEFAULT nextval('public.results_number_seq'::regclass);
ALTER TABLE ONLY public.reviews ALTER COLUMN number SET DEFAULT nextval('public.reviews_number_seq'::regclass);
ALTER TABLE ONLY public.devices
    ADD CONSTRAINT devices_id_key UNIQUE (id);
ALTER TABLE ONLY public.devices
    ADD CONSTRAINT devices_name_key_key UNIQUE (name_key);
ALTER TABLE ONLY public.devices
    ADD CONSTRAINT devices_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_device_digest_key UNIQUE (device, digest);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.releases
    ADD CONSTRAINT releases_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT results_id_key UNIQUE (id);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT results_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_id_key UNIQUE (id);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.samples
    ADD CONSTRAINT samples_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (token_hash);
ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (fleet);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (name);
CREATE INDEX events_by_amended ON public.events USING btree (amends);
CREATE INDEX events_by_kind ON public.events USING btree (kind, device, number);
CREATE INDEX events_by_sequence ON public.events USING btree (device, sequence);
CREATE INDEX ix_reviews_awaited_by ON public.reviews USING btree (awaited_by);
CREATE INDEX ix_reviews_record ON public.reviews USING btree (record);
CREATE INDEX results_by_device ON public.results USING btree (device, number);
CREATE INDEX results_by_diagnosis ON public.results USING btree (diagnosis, assay);
CREATE INDEX results_by_outcome ON public.results USING btree (outcome, number);
CREATE INDEX results_by_subject ON public.results USING btree (subject_key);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_device_fkey FOREIGN KEY (device) REFERENCES public.devices(number);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT results_device_fkey FOREIGN KEY (device) REFERENCES public.devices(number);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT results_event_fkey FOREIGN KEY (event) REFERENCES public.events(number);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_awaited_by_fkey FOREIGN KEY (awaited_by) REFERENCES public.devices(number);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_record_fkey FOREIGN KEY (record) REFERENCES public.results(id);
