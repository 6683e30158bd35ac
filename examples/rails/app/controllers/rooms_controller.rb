# frozen_string_literal: true

# Serves the page, and gives its visitor a name.
class RoomsController < ActionController::Base
  skip_forgery_protection only: :client

  def show
    cookies.signed[:name] ||= "guest-#{rand(1000)}"
  end

  # The stock client, which a larger application would get from its bundler or import map.
  def client
    send_file ActionCable::Engine.root.join('app/assets/javascripts/action_cable.js')
  end
end
