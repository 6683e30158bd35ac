# frozen_string_literal: true

# A Rails application in production mode and on Action Cable's default pool.
require 'rails'
require 'action_controller/railtie'
require 'action_cable/engine'

class Bench < Rails::Application
  config.eager_load = true
  config.cache_classes = true
  config.secret_key_base = 'benchmark'
  config.logger = Logger.new(nil)
  config.log_level = :fatal
  config.action_cable.allowed_request_origins = ['http://localhost']
  # With a symbol for a key, Action Cable would look for Redis on its default port.
  config.action_cable.cable = JSON.parse(ENV.fetch('CABLE', '{"adapter": "async"}'))
end

Bench.initialize!

# Answers its client, or broadcasts to rooms.
class EchoChannel < ActionCable::Channel::Base
  def echo(data) = transmit(data['text'])
  def speak(data) = data['texts'].each { |room, text| ActionCable.server.broadcast(room, text) }
end

# Listens to a room.
class RoomChannel < ActionCable::Channel::Base
  def subscribed = stream_from(params[:room])
end

run Bench
