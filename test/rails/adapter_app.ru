# frozen_string_literal: true

# A Rails application whose config/cable.yml is in the working directory. Stream names travel in
# hexadecimal, so that they can hold any bytes.
require 'rails'
require 'action_controller/railtie'
require 'action_cable/engine'

$stdout.sync = true

module Hex
  def self.decode(name) = [name].pack('H*').force_encoding(Encoding::UTF_8)
end

class App < Rails::Application
  config.root = Dir.pwd
  config.eager_load = true
  config.cache_classes = true
  config.secret_key_base = 'test'
  config.logger = Logger.new($stdout)
  config.log_level = :warn
  config.action_cable.connection_class = -> { UserConnection }
  config.after_initialize do
    cable = ActionCable.server.config.cable
    cable[:token] = -> { File.read(cable[:token_by_callable]) } if cable[:token_by_callable]
    ActionCable.server.broadcast('boot', 'initializer') if cable[:broadcast_at_boot]
  end
end

class UserConnection < ActionCable::Connection::Base
  identified_by :user

  def connect
    self.user = request.params[:user]
  end
end

class StreamsChannel < ActionCable::Channel::Base
  def subscribed
    params[:streams].each { |name| stream_from(Hex.decode(name)) }
    params[:numbered].times { |number| stream_from("numbered.#{number}") }
  end

  def pid = transmit(Process.pid)
end

App.initialize!
ActionCable.server.broadcast('boot', 'rackup') if App.config_for(:cable)[:broadcast_at_boot]

map '/broadcast' do
  run(lambda do |env|
    name, message = JSON.parse(env['rack.input'].read)
    ActionCable.server.broadcast(Hex.decode(name), message)
    [200, {}, []]
  rescue StandardError => e
    [200, {}, ["#{e.class}: #{e.message}"]]
  end)
end

map '/restart' do
  run(lambda do |_env|
    ActionCable.server.restart
    [200, {}, []]
  end)
end

run App
